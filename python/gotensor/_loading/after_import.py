"""Runs a function once a module has been imported, without importing that module.

`_launcher/site/sitecustomize.py` loads this file before the package, so it imports none of that.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def after_import(name: str, action: Callable[[], object]) -> None:
    """Calls `action` now if the module is there, and otherwise at the end of its import."""
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Watcher(name, action))


class _Watcher:
    def __init__(self, name: str, action: Callable[[], object]) -> None:
        self._name, self._action = name, action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path) for finder in later)), None)
        return followed_by(spec, self._action)


def followed_by(spec: ModuleSpec | None, action: Callable[[], object]) -> ModuleSpec | None:
    """A spec whose loader calls `action` once it has run the module."""
    if spec is None or spec.loader is None:
        return spec
    execute = spec.loader.exec_module

    def execute_and_act(module: ModuleType) -> None:
        execute(module)
        if module.__spec__ is spec:  # A zip file has one loader for all of its modules.
            action()

    spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
    return spec
