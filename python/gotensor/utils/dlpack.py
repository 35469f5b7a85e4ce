"""Tensors to and from DLPack, the format in which array libraries share memory."""

from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._interop.dlpack import DLDeviceType, from_dlpack

__all__ = ["DLDeviceType", "from_dlpack", "to_dlpack"]


def to_dlpack(tensor: Tensor) -> Any:
    """An unversioned capsule that shares a tensor's memory. It can be consumed once."""
    return _C._to_capsule(tensor, False, False)
