"""Making a module whose values will come from elsewhere."""

from collections.abc import Callable
from typing import Any, TypeVar

from gotensor.nn.modules.module import Module

__all__ = ["skip_init"]

_M = TypeVar("_M", bound=Module)


def skip_init(module_cls: Callable[..., _M], *args: Any, **kwargs: Any) -> _M:
    """Makes a module, by default on the CPU, without drawing or writing any values.

    The module's values are unspecified. Its class must take the argument device.
    """
    device = kwargs.pop("device", "cpu")
    return module_cls(*args, device="meta", **kwargs).to_empty(device=device)
