"""Helpers around tensors and modules."""

from types import ModuleType

from gotensor._loading import lazy as _lazy
from gotensor.utils import hooks
from gotensor.utils._swap import swap_tensors

__all__ = ["data", "hooks", "swap_tensors"]


def __getattr__(name: str) -> ModuleType:
    return _lazy.attribute(__name__, name)
