"""Unpickling in a forked child, where every call into Go raises.

A pool's worker that raises while it unpickles its task dies, and its parent waits for ever. So the
error is put off until the task uses the value, from where it reaches the parent.
"""

from __future__ import annotations

import os

from gotensor import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _Rebuild = TypeVar("_Rebuild", bound=Callable[..., Any])

_PARENT = os.getpid()
# In a child, each use of it raises.
_STAND_IN = _C.empty(0)


def put_off_in_child(rebuild: _Rebuild) -> _Rebuild:
    """Has a function that pickles name give a stand-in in a forked child."""

    def guarded(*args: Any, **kwargs: Any) -> Any:
        return rebuild(*args, **kwargs) if os.getpid() == _PARENT else _STAND_IN

    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(guarded, name, getattr(rebuild, name))
    return guarded  # type: ignore[return-value]
