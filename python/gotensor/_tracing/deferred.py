"""Functions whose Python runs in every call, while their kernels wait to be fused."""

from __future__ import annotations

from gotensor._C import _deferring, _run_deferred

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def call_deferring(fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Calls fn, and then runs the kernels that still wait, unless its caller defers too."""
    outer = False
    try:  # Ctrl-C can land inside a context manager's own methods, and leave the mode on.
        outer = _deferring.begin()
        return fn(*args, **kwargs)
    finally:
        if _deferring.end(outer):
            _run_deferred()
