"""`distributed`, under the path at which PyTorch defines it."""

from typing import Any

from gotensor import distributed
from gotensor.distributed._groups import ProcessGroup, resolve


def _get_default_group() -> ProcessGroup:
    return resolve(None)


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(distributed, name)
