"""Settings that hold for the length of a block."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def changed(settings: dict[str, Any], **values: Any) -> Iterator[None]:
    outer = {name: settings[name] for name in values}
    settings.update(values)
    try:
        yield
    finally:
        settings.update(outer)
