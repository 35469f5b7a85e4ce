"""Process-wide settings with which PyTorch picks among kernels. gotensor has one of each."""

from __future__ import annotations

import warnings
from types import ModuleType
from typing import Any

from gotensor import _C

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_deterministic_debug_mode",
    "get_device_module",
    "get_float32_matmul_precision",
    "get_num_interop_threads",
    "is_deterministic_algorithms_warn_only_enabled",
    "set_deterministic_debug_mode",
    "set_float32_matmul_precision",
    "set_flush_denormal",
    "set_num_interop_threads",
    "use_deterministic_algorithms",
]

_DEBUG_MODES = ("default", "warn", "error")
_PRECISIONS = ("highest", "high", "medium")

_deterministic = _warn_only = False
_precision = "highest"
_interop_threads = 1


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Make results repeat. They always do, but for a GPU's assignment to a place named twice."""
    global _deterministic, _warn_only
    if not isinstance(mode, bool) or not isinstance(warn_only, bool):
        raise TypeError(f"mode and warn_only are True or False, got {mode!r} and {warn_only!r}")
    _deterministic, _warn_only = mode, warn_only
    _C._set_repeatable(mode)


def are_deterministic_algorithms_enabled() -> bool:
    """The `mode` last given to `use_deterministic_algorithms`."""
    return _deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` last given to `use_deterministic_algorithms`."""
    return _warn_only


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms` as one value: "default", "warn" or "error", or 0 to 2."""
    level = _DEBUG_MODES.index(debug_mode) if debug_mode in _DEBUG_MODES else debug_mode
    if level not in (0, 1, 2):
        raise RuntimeError(f"debug_mode is one of {_DEBUG_MODES} or 0 to 2, got {debug_mode!r}")
    use_deterministic_algorithms(level != 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    """The number that `set_deterministic_debug_mode` would take for the present setting."""
    return 2 - _warn_only if _deterministic else 0


def set_float32_matmul_precision(precision: str) -> None:
    """Below "highest", a GPU's float32 products use TF32. The CPU's keep full precision."""
    global _precision
    if precision in _PRECISIONS:
        _precision = precision
        _C._allow_tf32(precision != "highest")
    else:
        warnings.warn(f"ignoring {precision!r}: precision is one of {_PRECISIONS}", stacklevel=2)


def get_float32_matmul_precision() -> str:
    """What `set_float32_matmul_precision` recorded."""
    return _precision


def set_flush_denormal(mode: bool) -> bool:
    """Return False, which says that denormal numbers can't be flushed to zero."""
    return False


def set_num_interop_threads(count: int, /) -> None:
    """Record a number of threads. Operators always run on the thread that calls them."""
    global _interop_threads
    if count < 1:
        raise RuntimeError(f"the number of threads must be positive, got {count}")
    _interop_threads = count


def get_num_interop_threads() -> int:
    """What `set_num_interop_threads` recorded."""
    return _interop_threads


def get_device_module(device: Any = None) -> ModuleType:
    """`cpu` or `cuda`: the module for a device, by default for the best one present."""
    from gotensor import cpu, cuda

    on_gpu = cuda.is_available() if device is None else _C.device(device).type == "cuda"
    return cuda if on_gpu else cpu
