"""Receiving tensors in a forked child, where every call into Go raises.

A pool's worker that raises while it unpickles its task dies, and its parent waits for ever. So the
error is put off until the task uses the value, from where it reaches the parent.
"""

from __future__ import annotations

import os
import sys

from gotensor import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _Rebuild = TypeVar("_Rebuild", bound=Callable[..., Any])


class _StandIn(_C.Tensor):
    """What a child receives in place of a value. It is made now, since a child can make nothing."""

    def __getattribute__(self, name: str) -> Any:
        if name not in ("__class__", "__setstate__"):
            _C.is_grad_enabled()  # In a child, this raises.
        return super().__getattribute__(name)

    def __setstate__(self, state: object) -> None:
        pass


_PARENT, _STAND_IN = os.getpid(), _C.empty(0)
_STAND_IN.__class__ = _StandIn


def must_not_raise() -> bool:
    """Whether the calling function was itself called by multiprocessing, in a forked child."""
    if os.getpid() == _PARENT:
        return False
    return str(sys._getframe(2).f_globals.get("__name__")).startswith("multiprocessing.")


def put_off_in_child(rebuild: _Rebuild) -> _Rebuild:
    """Has a function that pickles call give the stand-in, to multiprocessing in a forked child."""

    def guarded(*args: Any, **kwargs: Any) -> Any:
        return _STAND_IN if must_not_raise() else rebuild(*args, **kwargs)

    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(guarded, name, getattr(rebuild, name))
    guarded.__wrapped__ = rebuild  # type: ignore[attr-defined]
    return guarded  # type: ignore[return-value]
