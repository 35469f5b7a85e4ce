"""What `compile` makes of a module."""

from typing import Any

from gotensor._tracing.deferred import call_deferring
from gotensor.nn.modules.module import Module

__all__ = ["Module", "OptimizedModule"]


def is_dynamo_supported() -> bool:
    """Whether `compile` is PyTorch's, whose internals a library could use."""
    return False


class OptimizedModule(Module):
    """Calls a module with its kernels fused, and stands in for its attributes.

    Checkpoints of compiled models have `_orig_mod.` before each key, and programs rely on that.
    """

    def __init__(self, module: Any) -> None:
        super().__init__()
        del vars(self)["training"]
        self._modules["_orig_mod"] = module

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        del vars(self)["training"]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return call_deferring(self._orig_mod, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name == "_orig_mod" or name.startswith("__"):
            return super().__getattr__(name)
        return getattr(self._orig_mod, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_orig_mod" or name in vars(self) or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)

    def __delattr__(self, name: str) -> None:
        if name in vars(self):
            super().__delattr__(name)
        else:
            delattr(self._orig_mod, name)

    def __bool__(self) -> bool:
        return bool(self._orig_mod)

    def __len__(self) -> int:
        return len(self._orig_mod)
