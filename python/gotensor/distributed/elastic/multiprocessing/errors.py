"""The decorator that programs for torchrun put on their `main`."""

from collections.abc import Callable
from typing import Any, TypeVar

from gotensor._loading import lazy as _lazy

__all__ = ["record"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def record(fn: _Function, error_handler: object = None) -> _Function:
    """Returns the function. A rank's traceback reaches the console as it is, and no error file."""
    return fn


__getattr__ = _lazy.getter(__name__)
