"""Keeps a fork from splitting an import that gotensor makes on first use.

A thread holds a module's lock while it imports it. A child, which lacks that thread, would hang.
"""

from __future__ import annotations

import _frozen_importlib
import os
import sys
from _thread import get_ident

from gotensor._loading.after_import import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_machinery: Any = _frozen_importlib
# The flags of generators and coroutines, which `inspect` names, but is slow to import.
_SUSPENDS = 0x20 | 0x80 | 0x200
# The imports that were under way at the last look. They are the program's own affair.
_seen: set[str] = set()


def _is_ours(module: object) -> bool:
    return str(module).partition(".")[0] in ("gotensor", "torch", "torchvision")


def _stack(thread: int) -> list[FrameType]:
    """A thread's frames, innermost first."""
    frames: list[FrameType] = []
    # The thread runs on meanwhile, and a generator that yields loses its link to the frames below.
    while not frames or frames[-1].f_code.co_flags & _SUSPENDS:
        frames, frame = [], sys._current_frames().get(thread)
        if frame is None:
            break
        while frame is not None:
            frames.append(frame)
            frame = frame.f_back
    return frames


def _is_imported_by_gotensor(name: str, thread: int) -> bool:
    is_below_import = False
    for frame in _stack(thread):
        module = str(frame.f_globals.get("__name__"))
        if frame.f_code is _machinery._find_and_load.__code__ and frame.f_locals["name"] == name:
            is_below_import = True
        elif is_below_import and "importlib" not in module:
            return _is_ours(module)
    return False


def _is_worth_waiting_for(name: str, owner: int | None) -> bool:
    """A program's own import may last for ever, as when its module runs the main loop."""
    if owner is None or owner == get_ident():
        return False
    return _is_ours(name) or _is_imported_by_gotensor(name, owner)


def _finish_imports() -> None:
    global _seen
    while True:
        locks = _machinery._module_locks.copy()
        owners = {name: getattr(lock(), "owner", None) for name, lock in locks.items()}
        unfinished = [name for name, owner in owners.items() if _is_worth_waiting_for(name, owner)]
        if not unfinished:
            break
        _machinery._lock_unlock_module(unfinished[0])
    _seen = {name for name, owner in owners.items() if owner is not None}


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
