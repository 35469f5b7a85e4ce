"""Making a module whose values will come from elsewhere."""

from collections.abc import Callable
from typing import Any, TypeVar

import gotensor
from gotensor import cuda

__all__ = ["skip_init"]

_M = TypeVar("_M")


def skip_init(module_cls: Callable[..., _M], *args: Any, **kwargs: Any) -> _M:
    """Makes a module, by default on the CPU, and leaves the default generators where they were.

    The module's values are unspecified. Its class must take the argument device.
    """
    device = gotensor.device(kwargs.pop("device", "cpu"))
    on_cpu = gotensor.get_rng_state()
    on_gpus = cuda.get_rng_state_all() if device.type == "cuda" else []
    try:
        return module_cls(*args, device=device, **kwargs)
    finally:
        gotensor.set_rng_state(on_cpu)
        cuda.set_rng_state_all(on_gpus)
