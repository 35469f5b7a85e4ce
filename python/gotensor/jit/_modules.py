"""What `script` and `trace` make of a module."""

import copy
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from gotensor._errors import refusing
from gotensor.nn.modules.module import Module, _blank_attributes

NO_FILES = "gotensor has no TorchScript files: use the model's Python class and its state dict"


class ScriptModule(Module):
    """A module that PyTorch would compile. Here it runs as any other."""

    save = refusing("ScriptModule.save", NO_FILES)

    def __init__(self, optimize: bool | None = None) -> None:
        super().__init__()

    @property
    def original_name(self) -> str:
        """The name of the class that the module had before it was scripted."""
        return vars(self).get("_original_name_", type(self).__name__)


class TracedModule(ScriptModule):
    """A module that acts in the mode that it had when it was traced, whatever `training` says."""


_within_traced_call = ContextVar("within_traced_call", default=False)


def _training(module: Module) -> Any:
    state = vars(module)
    if _within_traced_call.get() and "_traced_training_" in state:
        return state["_traced_training_"]
    return state["training"] if "training" in state else module.__getattr__("training")


def _in_traced_mode(cls: type, name: str) -> Callable[..., Any]:
    @wraps(getattr(cls, name))
    def method(self: Module, /, *args: Any, **kwargs: Any) -> Any:
        token = _within_traced_call.set(True)
        try:
            return getattr(cls, name)(self, *args, **kwargs)
        finally:
            _within_traced_call.reset(token)

    return method


@cache
def _blend(cls: type, kind: type) -> Any:
    # Module itself can't come before its subclass among the bases.
    if issubclass(kind, cls):
        return kind
    return cls if issubclass(cls, kind) else type(cls.__name__, (cls, kind), {})


@cache
def _traced_class(cls: type, methods: tuple[str, ...]) -> Any:
    base = _blend(cls, TracedModule)
    members: dict[str, Any] = {
        name: _in_traced_mode(base, name) for name in ("__call__", "forward", *methods)
    }
    members["training"] = property(_training, lambda self, mode: vars(self).update(training=mode))
    # A trace doesn't keep the program's own train(), which could change what it computes.
    members["train"] = Module.train
    return type(cls.__name__, (base,), members)


def twin(module: Module, kind: Any) -> Any:
    """Returns a module of that kind too, with the same tensors but its own modes and members."""
    top: type = type(module)
    return _copied(module, _blend(top, kind), lambda cls: cls, {id(None): None})


def traced_twin(module: Module, methods: tuple[str, ...] = ()) -> Any:
    """Returns a twin all of whose layers are TracedModules. `methods` are the top one's others."""
    top: type = type(module)
    made = _copied(
        module, _traced_class(top, methods), lambda cls: _traced_class(cls, ()), {id(None): None}
    )
    for each in made.modules():
        vars(each).setdefault("_traced_training_", each.training)
    return made


def _copied(
    original: Any, cls: Any, class_for: Callable[[type], type], twins: dict[int, Any]
) -> Any:
    made = twins[id(original)] = object.__new__(cls)
    state = vars(original)
    tables = _blank_attributes().keys() & state.keys()
    vars(made).update(state, **{name: copy.copy(state[name]) for name in tables})
    vars(made).setdefault("_original_name_", type(original).__name__)
    for name, child in original._modules.items():
        if id(child) not in twins:
            _copied(child, class_for(type(child)), class_for, twins)
        made._modules[name] = twins[id(child)]
    return made
