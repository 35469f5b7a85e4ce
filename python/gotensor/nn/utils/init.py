"""Making a module whose values will come from elsewhere."""

from collections.abc import Callable
from typing import Any, TypeVar

import gotensor

__all__ = ["skip_init"]

_M = TypeVar("_M")


def skip_init(module_cls: Callable[..., _M], *args: Any, **kwargs: Any) -> _M:
    """Makes a module, by default on the CPU, and leaves the default generators where they were.

    The module's values are unspecified. Its class must take the argument device.
    """
    device = gotensor.device(kwargs.pop("device", "cpu"))
    with gotensor.random.fork_rng(device_type=device.type):
        return module_cls(*args, device=device, **kwargs)
