"""Labels for NVIDIA's profilers. They are accepted, and reach no profiler."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["mark", "range", "range_pop", "range_push"]


class _Open(threading.local):
    count = 0


_open = _Open()


def mark(msg: str) -> None:
    """Label a moment."""


def range_push(msg: str) -> int:
    """Open a range, and return the number of ranges around it."""
    _open.count += 1
    return _open.count - 1


def range_pop() -> int:
    """Close the innermost range, and return the number around it, or -1 if none is open."""
    if not _open.count:
        return -1
    _open.count -= 1
    return _open.count


@contextmanager
def range(msg: str, *args: object, **kwargs: object) -> Iterator[None]:
    """Label a block, or the calls of a function."""
    range_push(msg)
    try:
        yield
    finally:
        range_pop()
