"""What `script` and `trace` make of a module."""

import copy
from functools import cache
from typing import Any, Self

from gotensor._missing import refusing
from gotensor.nn.modules.module import Module, _blank_attributes

NO_FILES = "gotensor has no TorchScript files: use the model's Python class and its state dict"


class ScriptModule(Module):
    """A module that PyTorch would compile. Here it runs as any other."""

    save = refusing("ScriptModule.save", NO_FILES)

    def __init__(self, optimize: bool | None = None) -> None:
        super().__init__()


class TracedModule(ScriptModule):
    """A module whose layers stay in the mode that they had when it was traced."""

    def train(self, mode: bool = True) -> Self:
        return self


@cache
def _blend(cls: type, kind: type) -> Any:
    return cls if issubclass(cls, kind) else type(cls.__name__, (cls, kind), {})


def twin(module: Module, kind: Any) -> Any:
    """Returns a module of that kind too, with the same tensors but its own modes and members."""
    # Module itself can't come before its subclass among the bases.
    cls: type = type(module)
    return _copied(module, kind if issubclass(kind, cls) else _blend(cls, kind), {id(None): None})


def _copied(original: Any, cls: Any, twins: dict[int, Any]) -> Any:
    if id(original) not in twins:
        made = twins[id(original)] = object.__new__(cls)
        state = vars(original)
        tables = _blank_attributes().keys() & state.keys()
        vars(made).update(state, **{name: copy.copy(state[name]) for name in tables})
        for name, child in original._modules.items():
            made._modules[name] = _copied(child, type(child), twins)
    return twins[id(original)]
