"""The calling thread's autocast settings, which the package exports as functions."""

import threading

from gotensor import _C

__all__ = [
    "clear_autocast_cache",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_cache_enabled",
    "is_autocast_cpu_enabled",
    "is_autocast_enabled",
    "set_autocast_cache_enabled",
    "set_autocast_dtype",
    "set_autocast_enabled",
]


class _Chosen(threading.local):
    """What a thread remembers while autocast is off."""

    def __init__(self) -> None:
        self.dtypes = {"cpu": _C.bfloat16, "cuda": _C.float16}
        self.cache_enabled = True


_chosen = _Chosen()


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether autocast is on for a kind of device."""
    return device_type in _chosen.dtypes and _C._autocast(device_type) is not None


def set_autocast_enabled(device_type: str | bool, enabled: bool | None = None) -> None:
    """Turns autocast on or off for a kind of device, which is CUDA if only a bool is given."""
    if not isinstance(device_type, str):
        enabled = device_type
        device_type = "cuda"
    dtype = get_autocast_dtype(device_type)
    _C._set_autocast(device_type, dtype if enabled else None)


def get_autocast_dtype(device_type: str) -> _C.dtype:
    """The dtype that autocast lowers products to on a kind of device."""
    if device_type not in _chosen.dtypes:
        raise RuntimeError(f"autocast is for 'cpu' and 'cuda', got {device_type!r}")
    return _chosen.dtypes[device_type]


def set_autocast_dtype(device_type: str, dtype: _C.dtype) -> None:
    """Sets the dtype that autocast lowers products to on a kind of device."""
    get_autocast_dtype(device_type)
    _chosen.dtypes[device_type] = dtype
    set_autocast_enabled(device_type, is_autocast_enabled(device_type))


def is_autocast_cpu_enabled() -> bool:
    """Whether autocast is on for the CPU."""
    return is_autocast_enabled("cpu")


def get_autocast_cpu_dtype() -> _C.dtype:
    """The dtype that autocast lowers products to on the CPU."""
    return get_autocast_dtype("cpu")


def get_autocast_gpu_dtype() -> _C.dtype:
    """The dtype that autocast lowers products to on CUDA."""
    return get_autocast_dtype("cuda")


def is_autocast_cache_enabled() -> bool:
    """What set_autocast_cache_enabled stored."""
    return _chosen.cache_enabled


def set_autocast_cache_enabled(enabled: bool) -> None:
    """Stores a choice that has no effect: a weight is converted anew each time that it is used."""
    _chosen.cache_enabled = enabled


def clear_autocast_cache() -> None:
    """Does nothing, as no converted weight is kept."""
