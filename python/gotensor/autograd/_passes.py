"""Work that waits for the end of a backward pass."""

from __future__ import annotations

from _thread import _local

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Thread(_local):
    # None outside a pass. The dict serves as an ordered set.
    callbacks: dict[Callable[[], None], None] | None = None


_thread = _Thread()


def run(backward: Callable[..., None], *arguments: Any) -> None:
    """Run a pass, and then its callbacks. One within another, a checkpoint's, is a part of that."""
    if _thread.callbacks is not None:
        backward(*arguments)
        return
    callbacks = _thread.callbacks = {}
    try:
        backward(*arguments)
    finally:
        _thread.callbacks = None
    for callback in callbacks:
        callback()


def call_after(callback: Callable[[], None]) -> None:
    """Have a function called, once, when the pass that this thread is in has succeeded."""
    if _thread.callbacks is None:
        raise RuntimeError("no backward pass is running on this thread")
    _thread.callbacks[callback] = None
