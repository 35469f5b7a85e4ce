"""How a rule takes the place of a function.

A rule holds only for callers outside gotensor. So the package's own code, the rules included,
always gets today's meaning, and needs to know nothing of them.
"""

from collections.abc import Callable
from functools import partial, wraps
from inspect import getattr_static
from sys import _getframe
from typing import Any, Generic, TypeVar
from weakref import ref

import gotensor
from gotensor._C import Tensor
from gotensor.legacy._releases import holds

Function = Callable[..., Any]
_Value = TypeVar("_Value")

# The owners of an operator that is both a function and a method.
BOTH = (gotensor, Tensor)


def rule(
    owners: Any, names: str, *, own_calls: bool = False, when: str | None = None
) -> Callable[[Function], Function]:
    """Put a function in place of the named attributes of one owner, or of several.

    It gets the function that it replaces, and then the call's arguments. With `own_calls` it also
    holds for gotensor's code, which is for the functions that layers pass a program's tensors to.
    A name takes one rule without `own_calls`, the last, since a later one would hide it. `when`
    names a row of the table of releases; without it the rule holds for all.
    """

    def install(old: Function) -> Function:
        for name in names.split() if when is None or holds(when) else ():
            holders = owners if isinstance(owners, tuple) else (owners,)
            for owner in [each for each in holders if hasattr(each, name)] or holders:
                setattr(owner, name, _replacement(owner, name, old, own_calls))
        return old

    return install


def _replacement(owner: Any, name: str, old: Function, own_calls: bool) -> Function:
    modern = getattr(owner, name)

    @wraps(modern)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not own_calls and is_called_by_gotensor():
            return modern(*args, **kwargs)
        return old(modern, *args, **kwargs)

    if not isinstance(owner, type):  # Pickle finds a function by these two.
        call.__module__, call.__qualname__ = owner.__name__, call.__name__
    elif isinstance(getattr_static(owner, name), staticmethod) and name != "__new__":
        return staticmethod(call)
    return call


def is_called_by_gotensor() -> bool:
    """Whether the function that asks was called from the package's code, or from torchvision's."""
    caller = _getframe(1).f_back
    # As `torch`, a module's `__name__` is PyTorch's.
    package = caller and caller.f_globals.get("__package__")
    return str(package).partition(".")[0] in ("gotensor", "torchvision")


class Notes(Generic[_Value]):
    """A value for each of some tensors, while it lives. An attribute would be copied and saved."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[ref[Tensor], _Value]] = {}

    def __setitem__(self, tensor: Tensor, value: _Value) -> None:
        key = id(tensor)
        self._entries[key] = ref(tensor, partial(self._entries.pop, key)), value

    def get(self, tensor: Tensor) -> _Value | None:
        entry = self._entries.get(id(tensor))
        return None if entry is None else entry[1]


def unblocking(kwargs: dict[str, Any]) -> dict[str, Any]:
    """The keyword arguments of a copy, with `async` under its new name."""
    return renamed(kwargs, "async", "non_blocking") if "async" in kwargs else kwargs


def renamed(kwargs: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """The keyword arguments, with one of them under its new name."""
    if old in kwargs and new in kwargs:
        raise TypeError(f"{old} is the old name of {new}: pass only one")
    return {new if name == old else name: value for name, value in kwargs.items()}
