"""The backward passes that a thread is in, and the work that waits for their end."""

from __future__ import annotations

from _thread import _local

from gotensor.autograd.anomaly_mode import _watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Thread(_local):
    def __init__(self) -> None:
        # For each pass, from the outermost on, whether it is limited to given inputs.
        self.limited: list[bool] = []
        # The dict serves as an ordered set.
        self.callbacks: dict[Callable[[], None], None] = {}


_thread = _Thread()


def run(
    walk: Callable[..., Any], outputs: Any, seeds: Any, inputs: Any, retain: bool, create: bool
) -> Any:
    """Run a pass, and then its callbacks. One within another, a checkpoint's, is a part of that."""
    limited, hooks, due = _thread.limited, _watch(outputs), None
    depth = len(limited)
    try:
        limited.append(bool(inputs))
        result = walk(outputs, seeds, inputs, retain, create)
    finally:
        del limited[depth:]
        if not depth and _thread.callbacks:
            due, _thread.callbacks = _thread.callbacks, {}
        for hook in hooks:
            hook.remove()
    for callback in due or ():
        callback()
    return result


def is_limited() -> bool:
    """Whether this thread's innermost pass wants the gradients of given inputs only."""
    return any(_thread.limited[-1:])


def call_after(callback: Callable[[], None]) -> None:
    """Have a function called, once, when the pass that this thread is in has succeeded."""
    if not _thread.limited:
        raise RuntimeError("no backward pass is running on this thread")
    _thread.callbacks[callback] = None
