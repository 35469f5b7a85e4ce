"""Keeps a fork from splitting an import that gotensor makes on first use.

A thread holds a module's lock while it imports it. A child, which lacks that thread, would hang.
"""

from __future__ import annotations

import _frozen_importlib
import os
import sys
import time
from _thread import get_ident

from gotensor._loading.after_import import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

_machinery: Any = _frozen_importlib
# The imports that were under way at the last look. They are the program's own affair.
_seen: set[str] = set()


def _is_ours(module: object) -> bool:
    return str(module).partition(".")[0] in ("gotensor", "torch", "torchvision")


def _our_imports(frame: FrameType | None) -> Iterator[str]:
    """The modules on a thread's stack that are part of gotensor, or that gotensor is importing."""
    while frame is not None:
        caller = frame.f_back
        if frame.f_code is _machinery._find_and_load.__code__:
            while caller is not None and "importlib" in str(caller.f_globals.get("__name__")):
                caller = caller.f_back
            name = frame.f_locals["name"]
            if _is_ours(name) or (caller and _is_ours(caller.f_globals.get("__name__"))):
                yield name
        frame = caller


def _finish_imports() -> None:
    global _seen
    while locks := _machinery._module_locks.copy():
        unfinished = [
            name
            for thread, frame in sys._current_frames().items()
            for name in _our_imports(frame)
            if thread != get_ident() and name in locks
            # A thread that only waits for a lock is no danger, and may be waiting for this one.
            if getattr(locks[name](), "owner", None) in (thread, None)
        ]
        if not unfinished:
            break
        _machinery._lock_unlock_module(unfinished[0])
        time.sleep(0)  # The thread may still have to take the lock, or to leave the import.
    _seen = set(locks)


def _forget_imports() -> None:
    """Has the child start again those that began in the moment between that look and the fork."""
    for name in {*_machinery._module_locks} - _seen:
        _machinery._module_locks.pop(name, None)
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
            del sys.modules[name]


def install() -> None:
    os.register_at_fork(before=_finish_imports, after_in_child=_forget_imports)
    # Later hooks run first. Those of these modules take locks that an import may need.
    for module in ("logging", "concurrent.futures.thread"):
        after_import(module, lambda: os.register_at_fork(before=_finish_imports))
