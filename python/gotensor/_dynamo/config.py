"""A place for the settings that programs make for PyTorch's compiler. Nothing reads them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

suppress_errors = False
verbose = False
cache_size_limit = recompile_limit = 8


@contextmanager
def patch(changes: dict[str, Any] | None = None, /, **settings: Any) -> Iterator[None]:
    """Make settings within a block or a decorated function."""
    before = globals().copy()
    settings |= changes or {}
    globals().update(settings)
    try:
        yield
    finally:
        for name in settings:
            del globals()[name]
        globals().update({name: before[name] for name in settings.keys() & before.keys()})
