"""Keeps a fork from splitting an import that gotensor makes on first use.

A thread holds a module's lock while it imports it. A child, which lacks it, would hang.
"""

from __future__ import annotations

import _frozen_importlib
import os
import sys
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_machinery: Any = _frozen_importlib


def _imported_by_other_threads() -> list[str]:
    return [
        name
        for name, lock in _machinery._module_locks.copy().items()
        if name.partition(".")[0] in ("gotensor", "torch", "torchvision")
        and getattr(lock(), "owner", None) != get_ident()
    ]


def _finish_imports() -> None:
    for name in _imported_by_other_threads():
        _machinery._lock_unlock_module(name)


def _forget_imports() -> None:
    """Has the child start again those that began after `_finish_imports`."""
    for name in _imported_by_other_threads():
        del _machinery._module_locks[name]
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
            del sys.modules[name]


def install() -> None:
    os.register_at_fork(before=_finish_imports, after_in_child=_forget_imports)
