"""Helpers around tensors and modules."""

from importlib import import_module
from types import ModuleType

from gotensor.utils import hooks

# Imported on first use, as `data` needs NumPy.
_SUBMODULES = {"data"}

__all__ = ["data", "hooks"]


def __getattr__(name: str) -> ModuleType:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
