"""The machine's accelerator, whatever its kind. Here that is a CUDA GPU, or there is none."""

from gotensor import _C
from gotensor.cuda import current_device as current_device_index
from gotensor.cuda import (
    current_stream,
    device_count,
    empty_cache,
    is_available,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    memory_stats,
    reset_peak_memory_stats,
    set_stream,
    synchronize,
)
from gotensor.cuda import device as device_index
from gotensor.cuda import mem_get_info as get_memory_info
from gotensor.cuda import set_device as set_device_index

__all__ = [
    "current_accelerator",
    "current_device_idx",
    "current_device_index",
    "current_stream",
    "device_count",
    "device_index",
    "empty_cache",
    "get_memory_info",
    "is_available",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_peak_memory_stats",
    "set_device_idx",
    "set_device_index",
    "set_stream",
    "synchronize",
]


def current_accelerator(check_available: bool = False) -> _C.device | None:
    """The kind of accelerator, or None if none can be used. That is always checked."""
    return _C.device("cuda") if is_available() else None


current_device_idx, set_device_idx = current_device_index, set_device_index
