"""The figures and the cache of a GPU's allocator. Sizes are in bytes."""

from __future__ import annotations

from gotensor import _C
from gotensor.cuda._devices import Place, device_count, is_initialized

__all__ = [
    "empty_cache",
    "ipc_collect",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_stats",
    "memory_summary",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
]


def memory_stats(device: Place = None) -> dict[str, int]:
    """The present and the peak figures, under PyTorch's keys. Empty until a GPU has been used."""
    if not is_initialized():
        return {}
    keys = [f"{kind}_bytes.all.{when}" for when in ("current", "peak") for kind in _KINDS]
    return dict(zip(keys, _C._cuda_memory(device), strict=True))


_KINDS = ("allocated", "reserved")


def memory_allocated(device: Place = None) -> int:
    """The memory that tensors take."""
    return memory_stats(device).get("allocated_bytes.all.current", 0)


def max_memory_allocated(device: Place = None) -> int:
    """The most memory that tensors have taken since the peaks were reset."""
    return memory_stats(device).get("allocated_bytes.all.peak", 0)


def memory_reserved(device: Place = None) -> int:
    """The memory that the allocator holds, in use or cached."""
    return memory_stats(device).get("reserved_bytes.all.current", 0)


def max_memory_reserved(device: Place = None) -> int:
    """The most memory that the allocator has held since the peaks were reset."""
    return memory_stats(device).get("reserved_bytes.all.peak", 0)


def reset_peak_memory_stats(device: Place = None) -> None:
    """Lower the peak figures to the present ones."""
    _C._cuda_reset_peaks(device)


def mem_get_info(device: Place = None) -> tuple[int, int]:
    """The free and the total memory, as the driver counts them for all processes."""
    free, total = _C._cuda_driver_memory(device)
    return free, total


def empty_cache() -> None:
    """Give the memory that no tensor uses back to the driver."""
    for index in range(device_count() if is_initialized() else 0):
        if memory_reserved(index):
            _C._cuda_empty_cache(index)


memory_cached, max_memory_cached = memory_reserved, max_memory_reserved
reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats


def memory_summary(device: Place = None, abbreviated: bool = False) -> str:
    """The figures of `memory_stats`, as text."""
    return "\n".join(f"{key:<28}{size:>16,}" for key, size in memory_stats(device).items())


def reset_accumulated_memory_stats(device: Place = None) -> None:
    """Do nothing, since no figure is a running total."""


def ipc_collect() -> None:
    """Do nothing, since no memory on a GPU is shared with another process."""


def set_per_process_memory_fraction(fraction: float, device: Place = None) -> None:
    """Accept a limit of 1, the whole GPU. The allocator can't keep to a lower one."""
    if fraction != 1:
        raise NotImplementedError(f"the allocator has no limit to set, got {fraction=}")
