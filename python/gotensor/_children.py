"""Carries the launcher's settings to the interpreters that a program starts.

`_site/sitecustomize.py` loads this file there before the package, so it imports that on demand.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# A variable for each setting. It names the environment whose interpreters take that up.
AS_TORCH, LEGACY, CUDA_ON_CPU = "GOTENSOR_AS_TORCH", "GOTENSOR_LEGACY", "GOTENSOR_CUDA_ON_CPU"

# The module whose `enable` applies each flag.
_HOMES = {CUDA_ON_CPU: "gotensor.cuda._on_cpu", LEGACY: "gotensor.legacy"}


def pass_on(variable: str) -> None:
    """Give a setting to the interpreters that start from now on."""
    site = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_site")
    inherited = os.environ.get("PYTHONPATH", "")
    if inherited.split(os.pathsep)[0] != site:
        os.environ["PYTHONPATH"] = site + os.pathsep + inherited if inherited else site
    os.environ[variable] = sys.prefix


def inherits(variable: str) -> bool:
    """Whether this interpreter was given a setting."""
    return os.environ.get(variable) == sys.prefix


def apply_flags_on_import() -> None:
    """Have the inherited flags take effect as soon as gotensor has been imported, if it ever is."""
    if homes := [home for variable, home in _HOMES.items() if inherits(variable)]:
        sys.meta_path.insert(0, _FlagFinder(homes))


class _FlagFinder:
    def __init__(self, homes: list[str]) -> None:
        self._homes = homes

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gotensor":
            return None
        specs = (other.find_spec(name, path) for other in sys.meta_path if other is not self)
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_enable(module: ModuleType) -> None:
            from importlib import import_module

            execute(module)
            for home in self._homes:
                import_module(home).enable()

        spec.loader.exec_module = execute_and_enable  # type: ignore[method-assign]
        return spec
