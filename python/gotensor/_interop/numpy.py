"""Shows a tensor's memory to NumPy."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from gotensor import _C


@cache
def _typestr(dtype: _C.dtype) -> str:
    if (name := dtype._name).startswith(("bfloat", "float8", "complex32")):
        wider = "cfloat" if dtype.is_complex else "float"
        raise TypeError(f"NumPy has no {name}: use .{wider}() first")
    return np.dtype(name).str


class _Exported:
    """The base of an array: it describes the memory, and keeps it alive and in place."""

    def __init__(self, tensor: _C.Tensor, typestr: str) -> None:
        self._alias = tensor._share()
        size = tensor.element_size()
        self.__array_interface__ = {
            "version": 3,
            "typestr": typestr,
            "shape": tuple(tensor.shape),
            "strides": tuple([stride * size for stride in tensor.stride()]),
            "data": (tensor.data_ptr(), not tensor._is_writable()),
        }


def to_array(tensor: _C.Tensor) -> Any:
    """An array that shares a CPU tensor's memory."""
    if tensor.layout is not _C.strided:
        raise TypeError("a sparse tensor can't be an array: use .to_dense() first")
    if not tensor.is_cpu:
        raise TypeError(f"a tensor on {tensor.device} can't be an array: use .cpu() first")
    if tensor.requires_grad and _C.is_grad_enabled():
        raise RuntimeError("a tensor that requires grad can't be an array: use .detach() first")
    typestr = _typestr(tensor.dtype)
    if tensor.numel() == 0:
        return np.empty(tensor.shape, typestr)
    return np.asarray(_Exported(tensor, typestr))
