"""Shows a tensor's memory to NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np

from gotensor import _C


class _Exported:
    """The base of an array: it describes the memory, and keeps it alive and in place."""

    def __init__(self, tensor: _C.Tensor) -> None:
        self._alias = tensor._share()
        size = tensor.element_size()
        self.__array_interface__ = {
            "version": 3,
            "typestr": np.dtype(tensor.dtype._name).str,
            "shape": tuple(tensor.shape),
            "strides": tuple(stride * size for stride in tensor.stride()),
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
    if (name := tensor.dtype._name).startswith(("bfloat", "float8", "complex32")):
        wider = "cfloat" if tensor.is_complex() else "float"
        raise TypeError(f"NumPy has no {name}: use .{wider}() first")
    if tensor.numel() == 0:
        return np.empty(tensor.shape, tensor.dtype._name)
    return np.asarray(_Exported(tensor))
