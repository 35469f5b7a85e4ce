"""The meanings that PyTorch had up to version 1.1, for the programs written then."""

from __future__ import annotations

import os
import sys

__all__ = ["enable"]

_enabled = False
# Each of these modules installs its rules as it loads.
_RULES = """
    _arithmetic _backward _checkpoints _draws _extremes _functions _indexing _layers _loading
    _losses _masks _modules _numbers _optimizers _removed _schedulers _shapes _variables
    _whole_models
"""


def enable(release: str | None = None) -> None:
    """Restore a release's meanings, for the rest of this process and in the interpreters it starts.

    `release` is "0.2", "0.3", "0.4", "1.0" or "1.1". Without it, the main script's requirements and
    source decide, and a line on stderr tells how.

    Call it before the program's imports: a function that was imported by name earlier, as in
    `from torch import div`, keeps today's meaning.
    """
    _enable_for(release, getattr(sys.modules.get("__main__"), "__file__", None))


def _enable_for(release: str | None, script: str | None, code: str | bytes | None = None) -> None:
    """`enable`, for a program that is in a file or given as text."""
    from gotensor.legacy import _releases

    name = None if release is None else _releases.named(str(release))
    if release is not None and name is None:
        raise ValueError(f"the old release is 0.2, 0.3, 0.4, 1.0 or 1.1, got {release!r}")
    if _enabled:
        if name not in (None, current := _releases.chosen.release):
            raise RuntimeError(f"this process already follows PyTorch {current}, not {release}")
    elif name is not None:
        _install(name, "user")
    else:
        from gotensor.legacy._signs import choose

        choice, reason = choose(script, code)
        advice = "Name another with --legacy=RELEASE."
        print(f"gotensor: following PyTorch {choice.release}: {reason}. {advice}", file=sys.stderr)
        _install(*choice)


def _inherit() -> None:
    """Follow the release of the process that started this one."""
    from gotensor._launcher import children

    if not _enabled:
        _install(*os.environ[children.RELEASE].split())


def _install(release: str, source: str) -> None:
    global _enabled
    from functools import partial
    from importlib import import_module

    from gotensor._launcher import children
    from gotensor._loading.after_import import after_import
    from gotensor.legacy import _async, _neighbours, _releases

    _releases.chosen = _releases.Choice(release, source)
    for name in _RULES.split():
        import_module(f"gotensor.legacy.{name}")
    for package in ("gotensor.vision", "torchvision"):
        after_import(package, partial(_patch_vision, package))
    _async.install()
    _neighbours.install()
    children.pass_on(children.LEGACY)
    os.environ[children.RELEASE] = f"{release} {source}"
    _enabled = True


def _patch_vision(package: str) -> None:
    from gotensor.legacy import _vision

    _vision.install(package)
