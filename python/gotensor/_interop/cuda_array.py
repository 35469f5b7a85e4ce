"""Shares a GPU's memory with other libraries, through the CUDA array interface."""

from __future__ import annotations

import weakref
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._interop.dlpack import GPU_TYPES, current_stream

_TYPESTRS = {
    _C.bool: "|b1",
    _C.uint8: "|u1",
    _C.uint16: "<u2",
    _C.uint32: "<u4",
    _C.uint64: "<u8",
    _C.int8: "|i1",
    _C.int16: "<i2",
    _C.int32: "<i4",
    _C.int64: "<i8",
    _C.float16: "<f2",
    _C.bfloat16: "<V2",
    _C.float32: "<f4",
    _C.float64: "<f8",
    _C.complex64: "<c8",
    _C.complex128: "<c16",
}
_DTYPES = {typestr[1:]: dtype for dtype, typestr in _TYPESTRS.items()}

# A consumer of the interface holds only the tensor, which set_() or `.data =` may give other
# memory. So each storage that a tensor has shown is kept, by the tensor's id, until that dies.
_shown: dict[int, set[object]] = {}


def cuda_interface(tensor: Tensor) -> dict[str, Any]:
    is_dense = tensor.layout is _C.strided
    if not (is_dense and tensor.is_cuda) or _C._storage_on_host(tensor.untyped_storage()):
        raise AttributeError("only a dense tensor on a GPU has a __cuda_array_interface__")
    if tensor.dtype not in _TYPESTRS:
        raise TypeError(f"the CUDA array interface has no code for {tensor.dtype}")
    if tensor.requires_grad:
        raise RuntimeError("a tensor that requires grad can't be exported: use .detach() first")
    if id(tensor) not in _shown:
        weakref.finalize(tensor, _shown.pop, id(tensor)).atexit = False
    _shown.setdefault(id(tensor), set()).add(tensor._share().untyped_storage())
    strides = tuple(stride * tensor.itemsize for stride in tensor.stride())
    return {
        "version": 3,
        "typestr": _TYPESTRS[tensor.dtype],
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else strides,
        "data": (tensor.data_ptr() if tensor.numel() else 0, not tensor._is_writable()),
        "stream": current_stream(tensor.device),
    }


def from_cuda_interface(array: Any) -> Tensor:
    interface = array.__cuda_array_interface__
    typestr, shape, (address, read_only) = (interface[key] for key in ("typestr", "shape", "data"))
    if typestr[0] == ">" or (dtype := _DTYPES.get(typestr[1:])) is None:
        raise TypeError(f"no dtype matches the array's elements, {typestr!r}")
    if interface.get("mask") is not None:
        raise NotImplementedError("an array with a mask can't be a tensor")
    if (strides := interface.get("strides")) is not None:
        steps = zip(shape, strides, strict=True)
        if any(size > 1 and (step < 0 or step % dtype.itemsize) for size, step in steps):
            raise ValueError(
                f"the array's strides, {strides} bytes, are negative or not whole elements: "
                f"copy it first"
            )
        strides = [abs(step) // dtype.itemsize for step in strides]
    # The interface doesn't say which GPU holds the memory.
    kind, index = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (0, 0)
    device = _C.device("cuda", index if kind in GPU_TYPES else _C._cuda_index(None))
    if interface.get("stream") not in (None, current_stream(device)):
        _C._cuda_synchronize(device)
    return _C._from_owner(address, tuple(shape), dtype, device, strides, array, bool(read_only))
