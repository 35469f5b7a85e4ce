"""Submodules that are imported when they are first read as attributes of their package."""

from __future__ import annotations

import _frozen_importlib
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any


def submodule(package: str, name: str) -> ModuleType:
    """The body of a package's `__getattr__`."""
    from importlib import import_module
    from importlib.util import find_spec

    path = f"{package}.{name}"
    if name.isidentifier() and not name.startswith("__") and find_spec(path):
        return import_module(path)
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


def submodule_names(package: str) -> list[str]:
    """The public submodules of a package."""
    from importlib import import_module
    from pkgutil import iter_modules

    folders = import_module(package).__path__
    return [module.name for module in iter_modules(folders) if module.name[0] != "_"]


def _finish_imports() -> None:
    """Waits for the modules that other threads are importing on their first use of something.

    A child that was forked in the middle of such an import would wait for its end for ever.
    """
    machinery: Any = _frozen_importlib
    finished: set[str] = set()
    while names := {*machinery._module_locks} - finished:
        for name in names:
            if name.partition(".")[0] in ("gotensor", "torch", "torchvision"):
                machinery._lock_unlock_module(name)
        finished |= names


os.register_at_fork(before=_finish_imports)
