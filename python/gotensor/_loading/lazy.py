"""Attributes that a module gets on first use: its submodules, and stand-ins for absent features."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def attribute(module: str, name: str) -> Any:
    """The body of a package's `__getattr__`."""
    if name.isidentifier() and not name.startswith("__"):
        from importlib import import_module
        from importlib.util import find_spec

        # As `torch`, the module's `__name__` is PyTorch's.
        own = sys.modules[module].__spec__.name  # type: ignore[union-attr]
        if find_spec(f"{own}.{name}"):
            return import_module(f"{own}.{name}")
        found = import_module("gotensor._absent").find(own.partition(".")[2], name)
        if found is not None:
            return found
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def getter(module: str) -> Callable[[str], Any]:
    """A whole `__getattr__`. It makes the module a package, for its absent submodules."""
    vars(sys.modules[module]).setdefault("__path__", [])
    return lambda name: attribute(module, name)


class AbsentModules:
    """Imports the modules that are only in the table of absent features."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package != "gotensor":
            return None
        from importlib.machinery import ModuleSpec

        from gotensor._absent import MODULES

        # Each module gets a loader of its own, which the launcher wraps.
        loader: Any = AbsentModules()
        return ModuleSpec(name, loader, is_package=True) if rest in MODULES else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = getter(module.__name__)


sys.meta_path.append(AbsentModules())


def submodule_names(package: str) -> list[str]:
    """The public submodules of a package."""
    from importlib import import_module
    from pkgutil import iter_modules

    folders = import_module(package).__path__
    return [module.name for module in iter_modules(folders) if module.name[0] != "_"]
