"""What `compile` makes of a function."""

import functools
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from gotensor._tracing.deferred import call_deferring

# With the last three, `inspect` can tell a coroutine or a generator function.
_COPIED = (*functools.WRAPPER_ASSIGNMENTS, "__code__", "__defaults__", "__kwdefaults__")


class Compiled:
    """Stands for a function or a method, and calls it with its kernels fused.

    It is no closure, since a copy of a model would share that, and so use the original's weights.
    """

    def __init__(self, fn: Callable[..., Any]) -> None:
        has_attributes = isinstance(fn, (FunctionType, MethodType))
        functools.update_wrapper(self, fn, _COPIED, ("__dict__",) if has_attributes else ())
        self._fn = fn

    def __reduce__(self) -> str | tuple[Any, ...]:
        name: str = getattr(self, "__qualname__", "")
        found: Any = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        # As a decorator, this has taken the name by which pickle would look for the function.
        return name if found is self else (type(self), (self._fn,))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        # As a class's attribute, a builtin, a static method or a module takes no `self`.
        bind = getattr(type(self._fn), "__get__", None)
        if instance is None or bind is None:
            return self
        is_method = getattr(bind(self._fn, instance, owner), "__self__", None) is instance
        return MethodType(self, instance) if is_method else self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return call_deferring(self._fn, args, kwargs)
