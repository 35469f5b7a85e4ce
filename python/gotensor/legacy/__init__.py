"""The meanings that PyTorch had up to version 1.1, for the programs written then."""

from __future__ import annotations

__all__ = ["enable"]

_enabled = False


def enable() -> None:
    """Restore the old meanings, for the rest of this process and in the interpreters it starts.

    Call it before the program's imports: a function that was imported by name earlier, as in
    `from torch import div`, keeps today's meaning.
    """
    global _enabled
    if _enabled:
        return
    from contextlib import suppress

    from gotensor._launcher import children as _children

    # Each of these modules installs its rules as it loads.
    from gotensor.legacy import (  # noqa: F401
        _arithmetic,
        _async,
        _backward,
        _checkpoints,
        _functions,
        _indexing,
        _losses,
        _masks,
        _removed,
        _shapes,
        _training,
        _variables,
    )

    with suppress(ImportError):  # Without its extra, no program can use gotensor.vision.
        from gotensor.legacy import _vision  # noqa: F401

    _async.install()
    _children.pass_on(_children.LEGACY)
    _enabled = True
