"""Adds methods written in Python to the classes that Go defines."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_CLASS_OWN = {"__dict__", "__doc__", "__module__", "__weakref__", "__annotations__"}


def extends(*targets: type) -> Callable[[type], type]:
    """Copy the decorated class's members onto each target."""

    def copy(members: type) -> type:
        for name, member in vars(members).items():
            if name not in _CLASS_OWN:
                for target in targets:
                    setattr(target, name, member)
        return members

    return copy
