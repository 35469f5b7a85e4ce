"""Carries the launcher's settings to the interpreters that a program starts.

`site/sitecustomize.py` loads this file there before the package, so it imports that on demand.
"""

from __future__ import annotations

import os
import sys

# A variable for each setting. It names the environment whose interpreters take that up.
AS_TORCH, LEGACY, CUDA_ON_CPU = "GOTENSOR_AS_TORCH", "GOTENSOR_LEGACY", "GOTENSOR_CUDA_ON_CPU"
# Which old release LEGACY stands for.
RELEASE = "GOTENSOR_LEGACY_RELEASE"

# The function that applies each flag.
_HOMES = {CUDA_ON_CPU: ("gotensor.cuda._on_cpu", "enable"), LEGACY: ("gotensor.legacy", "_inherit")}


def pass_on(variable: str) -> None:
    """Give a setting to the interpreters that start from now on."""
    site = os.path.join(os.path.dirname(os.path.abspath(__file__)), "site")
    inherited = os.environ.get("PYTHONPATH", "")
    if inherited.split(os.pathsep)[0] != site:
        os.environ["PYTHONPATH"] = site + os.pathsep + inherited if inherited else site
    os.environ[variable] = sys.prefix


def inherits(variable: str) -> bool:
    """Whether this interpreter was given a setting."""
    return os.environ.get(variable) == sys.prefix


def apply_flags_on_import() -> None:
    """Have the inherited flags take effect as soon as gotensor has been imported, if it ever is."""

    def enable() -> None:
        from importlib import import_module

        for module, function in homes:
            getattr(import_module(module), function)()

    # A launcher that is given a release of its own follows that.
    has_release = "gotensor" in sys.orig_argv and any(
        argument.startswith("--legacy=") for argument in sys.orig_argv
    )
    variables = [name for name in _HOMES if inherits(name) and not (name == LEGACY and has_release)]
    if homes := [_HOMES[variable] for variable in variables]:
        # An import statement would bring the package with it.
        sys.modules["gotensor._loading.after_import"].after_import("gotensor", enable)
