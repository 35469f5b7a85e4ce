"""Lets stored pickles find the functions and classes whose private modules have moved."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_NEW_NAMES = {
    "gotensor._alias": "gotensor._launcher.alias",
    "gotensor._apply": "gotensor._tensor.apply",
    "gotensor._asarray": "gotensor._interop.asarray",
    "gotensor._legacy_types": "gotensor._tensor.legacy_types",
    "gotensor._printing": "gotensor._tensor.printing",
    "gotensor._recompute": "gotensor._tracing.recompute",
    "gotensor._torch_version": "gotensor.torch_version",
    "gotensor._typeinfo": "gotensor._tensor.typeinfo",
}


class Finder:
    """Imports a module's old name as its new one."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _NEW_NAMES:
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        __import__(_NEW_NAMES[spec.name])

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = sys.modules[_NEW_NAMES[placeholder.__name__]]


def install() -> None:
    sys.meta_path.append(Finder())
