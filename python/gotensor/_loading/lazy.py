"""Submodules that are imported when they are first read as attributes of their package."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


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
