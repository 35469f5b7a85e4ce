"""Shares memory with other libraries, through DLPack and the CUDA array interface."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor.cuda import _on_cpu


class Release:
    """Calls a function when it dies. A storage over foreign memory holds the one reference."""

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function

    def __del__(self) -> None:
        self._function()


class DLDeviceType(IntEnum):
    kDLCPU = 1
    kDLCUDA = 2
    kDLCUDAHost = 3
    kDLCUDAManaged = 13


_GPU_TYPES = (DLDeviceType.kDLCUDA, DLDeviceType.kDLCUDAManaged)
# Both protocols give CUDA's legacy default stream this number, since 0 is ambiguous.
_DEFAULT_STREAM = 1
_UNORDERED = -1


def _current_stream(device: _C.device | int) -> int:
    return _C._stream_current(device) or _DEFAULT_STREAM


def dlpack_device(tensor: Tensor) -> tuple[DLDeviceType, int]:
    if tensor.is_cuda:
        return DLDeviceType.kDLCUDA, tensor.get_device()
    return DLDeviceType.kDLCPU, 0


def _device_of(kind: int, index: int) -> _C.device:
    if kind not in (DLDeviceType.kDLCPU, DLDeviceType.kDLCUDA):
        raise BufferError(f"DLPack's device type {kind} is neither the CPU nor CUDA")
    return _C.device("cuda", index) if kind == DLDeviceType.kDLCUDA else _C.device("cpu")


def _placed(tensor: Tensor, device: _C.device | str | int | None, copy: bool | None) -> Tensor:
    placed = tensor.to(device, copy=bool(copy))
    if copy is False and placed is not tensor:
        raise ValueError(f"memory on {tensor.device} can't be on {placed.device} without a copy")
    return placed


def to_capsule(
    tensor: Tensor,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    if tensor.requires_grad:
        raise BufferError("a tensor that requires grad can't be exported: use .detach() first")
    if tensor.layout is not _C.strided:
        raise BufferError("a sparse tensor can't be exported: use .to_dense() first")
    if tensor.is_conj() or tensor.is_neg():
        raise BufferError("a conjugate or negative view can't be exported: use .clone() first")
    if stream is not None and not isinstance(stream, int):
        raise TypeError(f"stream must be an int or None, got {type(stream).__name__}")
    exported = _placed(tensor, _device_of(*dl_device) if dl_device else None, copy)
    if stream != _UNORDERED:
        _order_before(stream, exported.device)
    versioned = max_version is not None and max_version[0] >= 1
    return _C._to_capsule(exported, versioned, exported is not tensor)


def _order_before(stream: int | None, device: _C.device) -> None:
    """Have the work queued so far complete before what a consumer puts in its stream."""
    if device.type == "cpu":
        if stream is not None:
            raise AssertionError(f"the CPU has no streams: expected None or -1, got {stream}")
    elif stream is not None and stream <= 0:
        raise AssertionError(f"{stream} names no CUDA stream: the default one is 1")
    elif (stream or _DEFAULT_STREAM) != _current_stream(device):
        _C._stream_synchronize(device, _C._stream_current(device))


def from_dlpack(
    ext_tensor: Any, *, device: _C.device | str | int | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor that shares the memory of an object with `__dlpack__`, or of an unused capsule.

    It is a copy if `copy` is True, or if it is None and `device` is another than the memory's.
    """
    capsule = ext_tensor
    if hasattr(ext_tensor, "__dlpack__"):
        kind, index = ext_tensor.__dlpack_device__()
        request = {"stream": _current_stream(index)} if kind in _GPU_TYPES else {}
        # The producer copies too, since it may have a layout that a tensor can't share.
        newer = {"max_version": (1, 0)} | ({} if copy is None else {"copy": copy})
        try:
            capsule = ext_tensor.__dlpack__(**request, **newer)
        except TypeError:  # This is how the standard tells a producer from before version 1.
            capsule = ext_tensor.__dlpack__(**request)
        else:
            copy = None if copy else copy
    return _placed(_C._from_capsule(capsule), device, copy)


_TYPESTRS = {
    _C.bool: "|b1",
    _C.uint8: "|u1",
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
    if not tensor.is_cuda or _on_cpu.enabled or tensor.layout is not _C.strided:
        raise AttributeError("only a dense tensor on a GPU has a __cuda_array_interface__")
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
        "stream": _current_stream(tensor.device),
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
    device = _C.device("cuda", index if kind in _GPU_TYPES else _C._cuda_index(None))
    if interface.get("stream") not in (None, _current_stream(device)):
        _C._cuda_synchronize(device)
    return _C._from_owner(address, tuple(shape), dtype, device, strides, array, bool(read_only))
