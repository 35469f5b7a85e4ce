"""Helpers around tensors and modules."""

from types import ModuleType

from gotensor._loading import lazy as _lazy
from gotensor.utils import hooks

__all__ = ["data", "hooks"]


def __getattr__(name: str) -> ModuleType:
    return _lazy.attribute(__name__, name)
