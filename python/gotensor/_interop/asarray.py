"""Tensors over the memory of other objects, whichever protocol those speak."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from gotensor import _C
from gotensor._C import Tensor
from gotensor._interop.cuda_array import from_cuda_interface
from gotensor._interop.dlpack import from_dlpack

__all__ = ["asarray", "frombuffer"]


def frombuffer(
    buffer: Any, *, dtype: _C.dtype, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A vector that shares a buffer's memory: `count` elements, or all, from the byte `offset`."""
    try:
        held = memoryview(buffer).nbytes
    except TypeError:
        raise ValueError(f"{type(buffer).__name__} is not a buffer") from None
    count, offset = operator.index(count), operator.index(offset)
    size = count * dtype.itemsize if count > 0 else held - offset
    if count == 0 or not 0 <= offset < offset + size <= held or size % dtype.itemsize:
        wanted = "a whole number of" if count < 0 else count
        raise ValueError(f"{held} bytes don't hold {wanted} {dtype} elements from offset {offset}")
    vector = _C.from_numpy(np.frombuffer(buffer, np.uint8, size, offset)).view(dtype)
    return vector.requires_grad_(requires_grad)


def asarray(
    obj: Any,
    *,
    dtype: _C.dtype | None = None,
    device: _C.device | str | int | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """The object as a tensor. With `copy` None it shares memory if it can, and False insists.

    An untyped storage, or a buffer that is not a NumPy array, is read as raw elements of `dtype`.
    """
    shared = _sharing_memory(obj, dtype)
    if shared is None:
        result = _C.tensor(obj, dtype=dtype, device=device)
    else:
        result = shared.to(device=device, dtype=dtype, copy=bool(copy))
    if copy is False and result is not shared:
        raise ValueError(f"this {type(obj).__name__} can't be such a tensor without a copy")
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_(requires_grad) if result.is_leaf else result.detach()


def _sharing_memory(obj: Any, dtype: _C.dtype | None) -> Tensor | None:
    """A tensor over the object's memory, if it has any to share."""
    if isinstance(obj, Tensor):
        return obj
    if isinstance(obj, _C._StorageBase):
        # An untyped storage has no dtype of its own, and PyTorch then reads it as int64.
        return _C._storage_view(obj, getattr(obj, "dtype", dtype or _C.int64))
    if isinstance(obj, np.ndarray):
        return _C.from_numpy(obj)
    if isinstance(obj, np.generic):
        return None
    if hasattr(obj, "__cuda_array_interface__"):
        return from_cuda_interface(obj)
    if hasattr(obj, "__dlpack__") or type(obj).__name__ == "PyCapsule":
        return from_dlpack(obj)
    try:
        memoryview(obj)
    except TypeError:
        return None
    return frombuffer(obj, dtype=dtype or _C.get_default_dtype())
