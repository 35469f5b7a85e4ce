"""Symbolic tracing is absent. Models that only allow for it still run."""

from typing import TypeVar

from gotensor._loading import lazy as _lazy

__all__ = ["wrap"]
__getattr__ = _lazy.getter(__name__)

_T = TypeVar("_T")


def wrap(fn_or_name: _T) -> _T:
    """Return the argument: the mark matters only to a tracer."""
    return fn_or_name
