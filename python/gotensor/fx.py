"""Symbolic tracing is missing. Models that only allow for it still run."""

from typing import TypeVar

from gotensor._errors import refusing

__all__ = ["symbolic_trace", "wrap"]

_T = TypeVar("_T")

symbolic_trace = refusing("fx.symbolic_trace", "gotensor has no symbolic tracer")


def wrap(fn_or_name: _T) -> _T:
    """Return the argument: the mark matters only to a tracer."""
    return fn_or_name
