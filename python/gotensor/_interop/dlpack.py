"""Shares memory with other libraries, through DLPack."""

from __future__ import annotations

from enum import IntEnum
from typing import Any

from gotensor import _C
from gotensor._C import Tensor


class DLDeviceType(IntEnum):
    kDLCPU = 1
    kDLCUDA = 2
    kDLCUDAHost = 3
    kDLCUDAManaged = 13


GPU_TYPES = (DLDeviceType.kDLCUDA, DLDeviceType.kDLCUDAManaged)
# Both protocols give CUDA's legacy default stream this number, since 0 is ambiguous.
_DEFAULT_STREAM = 1
_UNORDERED = -1


def current_stream(device: _C.device | int) -> int:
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
    if tensor.is_meta:
        raise BufferError("a tensor on the meta device has no memory to export")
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
    elif (stream or _DEFAULT_STREAM) != current_stream(device):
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
        request = {"stream": current_stream(index)} if kind in GPU_TYPES else {}
        # The producer copies too, since it may have a layout that a tensor can't share.
        newer = {"max_version": (1, 0)} | ({} if copy is None else {"copy": copy})
        try:
            capsule = ext_tensor.__dlpack__(**request, **newer)
        except TypeError:  # This is how the standard tells a producer from before version 1.
            capsule = ext_tensor.__dlpack__(**request)
        else:
            copy = None if copy else copy
    return _placed(_C._from_capsule(capsule), device, copy)
