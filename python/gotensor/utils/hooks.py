"""The handle that registering a hook returns."""

from __future__ import annotations

import itertools
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Self

__all__ = ["RemovableHandle"]

_ids = itertools.count()


class RemovableHandle:
    """Removes a hook: by `remove()`, or at the end of a `with` block.

    The hook is the entry `id` of the OrderedDict `hooks_dict`, and of each one in `extra_dict`.
    """

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        extras = [extra_dict] if isinstance(extra_dict, dict) else extra_dict or []
        # An unpickled table has keys that another process counted.
        self.__setstate__((hooks_dict, next(id for id in _ids if id not in hooks_dict), extras))

    def remove(self) -> None:
        """Remove the hook, if it is still there."""
        for table in self._live_tables():
            table.pop(self.id, None)

    def _live_tables(self) -> list[Any]:
        return [reference() or OrderedDict() for reference in self._tables]

    def __getstate__(self) -> tuple[Any, ...]:
        hooks, *extras = self._live_tables()
        return hooks, self.id, tuple(extras)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.id: int = state[1]
        extras = state[2] if len(state) > 2 else ()
        # The object that keeps a handle often is the hook, so strong references would be a cycle.
        self._tables = [weakref.ref(table) for table in (state[0], *extras)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class _GraphHandle(RemovableHandle):
    """Removes a hook that the engine holds. A copy of the handle removes nothing."""

    def __init__(self, remove: Callable[[], object]) -> None:
        super().__init__(OrderedDict())
        self._remove = remove

    def remove(self) -> None:
        self._remove()

    def __reduce__(self) -> tuple[Any, ...]:
        return RemovableHandle, (OrderedDict(),)
