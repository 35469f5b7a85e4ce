"""Replaces methods and functions for the length of a trace."""

import builtins
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import Any, TypeVar

from gotensor.fx.proxy import first_proxy

_T = TypeVar("_T")
# The globals and the name of each function that `wrap` has marked.
_marked: dict[tuple[int, str], dict[str, Any]] = {}


def wrap(fn_or_name: _T) -> _T:
    """Have traces record this module's calls of a function, and not the function's own steps."""
    name = fn_or_name if isinstance(fn_or_name, str) else fn_or_name.__name__  # type: ignore[attr-defined]
    names = sys._getframe(1).f_globals
    _marked[id(names), name] = names
    return fn_or_name


def _recorded(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        proxy = first_proxy((args, kwargs))
        if proxy is None:
            return function(*args, **kwargs)
        return proxy.tracer.create_proxy("call_function", function, args, kwargs)

    return call


class _Patcher(ExitStack):
    """Undoes its patches when its `with` block ends."""

    def __init__(self) -> None:
        super().__init__()
        self.searched: set[int] = set()

    def patch_method(self, cls: type, name: str, new: Any, deduplicate: bool = True) -> None:
        if name in vars(cls):
            self.callback(setattr, cls, name, vars(cls)[name])
        else:
            self.callback(delattr, cls, name)
        setattr(cls, name, new)

    def record_calls(self, names: dict[str, Any], name: str) -> None:
        if name in names:
            self.callback(names.update, {name: names[name]})
            names[name] = _recorded(names[name])
        elif name in vars(builtins):
            self.callback(names.pop, name)
            names[name] = _recorded(vars(builtins)[name])


def _patch_wrapped_functions(patcher: _Patcher) -> None:
    for (_, name), names in _marked.items():
        patcher.record_calls(names, name)


def _autowrap_check(patcher: _Patcher, names: dict[str, Any], function_ids: set[int]) -> None:
    """Record the calls of these functions, under whichever public names a module has them."""
    if id(names) not in patcher.searched:
        patcher.searched.add(id(names))
        for name, value in list(names.items()):
            if id(value) in function_ids and not name.startswith("_"):
                patcher.record_calls(names, name)
