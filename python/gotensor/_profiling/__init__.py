"""The profiler's records. internal/bind/profiler.go logs the spans of time that they come from."""

from __future__ import annotations

from _thread import get_ident

from gotensor import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The threads that are being profiled.
threads: set[int] = set()


def is_profiled() -> bool:
    return get_ident() in threads


def labelled(label: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function, in a span with a label."""
    if not threads:
        return function(*args, **kwargs)
    span = _C._profile_open(label)
    try:
        return function(*args, **kwargs)
    finally:
        _C._profile_close(span)
