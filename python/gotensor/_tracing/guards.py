"""The Python values that a graph takes for granted."""

import dis
import inspect
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from functools import partial
from itertools import chain
from numbers import Number
from types import CellType, CodeType, MethodType
from typing import Any

_CONTAINERS = (list, tuple, set, dict)
# For each variable. Each call compares them, and a larger container is most often data.
_MOST_WATCHED_ITEMS = 256


class Slot:
    """A key of one particular dict."""

    def __init__(self, holder: dict[str, Any], key: str) -> None:
        self.holder, self.key = holder, key

    def __hash__(self) -> int:
        return hash((id(self.holder), self.key))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Slot) and self.holder is other.holder and self.key == other.key

    def get(self) -> Any:
        """The value, or None."""
        return self.holder.get(self.key)

    def set(self, value: Any) -> None:
        """Replaces the value."""
        self.holder[self.key] = value


class Guards:
    """Values as a function found them. They lie in columns, since each call compares them all."""

    def __init__(self) -> None:
        self._holders: list[dict[str, Any]] = []
        self._keys: list[str] = []
        self._values: list[Any] = []
        self._containers: list[Sized] = []
        self._sizes: list[int] = []
        self._sequences: list[Iterable[Any]] = []
        self._items: list[Any] = []
        self._cells: list[tuple[CellType, Any]] = []
        self._watched: dict[int, tuple[Any, int, list[Any]]] = {}

    def add(self, slot: Slot, value: Any) -> None:
        """Takes a slot's value for granted."""
        self._holders.append(slot.holder)
        self._keys.append(slot.key)
        self._values.append(value)

    def add_contents(self, container: Sized, *sequences: Iterable[Any]) -> None:
        """Takes a container's size for granted, and what the sequences over it give now."""
        self._containers.append(container)
        self._sizes.append(len(container))
        if container:
            self._sequences += sequences
            self._items += chain(*sequences)

    def watch(self, value: Any) -> None:
        """Notes the items of the lists, sets and dicts in a value, before the function uses it."""
        pending, room = deque([value]), _MOST_WATCHED_ITEMS
        while pending:
            value = pending.popleft()
            if isinstance(value, _CONTAINERS) and id(value) not in self._watched:
                items = [*chain(*_sequences_of(value))] if len(value) <= room else []
                self._watched[id(value)] = value, len(value), items
                room -= len(value) if items else 0
                pending += items

    def add_watched(self) -> None:
        """Takes for granted the containers that the function has left as they were."""
        for container, size, items in self._watched.values():
            sequences = _sequences_of(container) if items else ()
            is_unchanged = len(container) == size and _are_same([*chain(*sequences)], items)
            if is_unchanged and not isinstance(container, tuple):
                self.add_contents(container, *sequences)
        self._watched.clear()

    def hold(self) -> bool:
        """Whether all is as the function found it."""
        for cell, value in self._cells:
            if (now := _contents(cell)) is not value and not _is_same(now, value):
                return False
        if self._sizes and not (
            list(map(len, self._containers)) == self._sizes
            and _are_same(list(chain(*self._sequences)), self._items)
        ):
            return False
        return not self._keys or _are_same(
            list(map(dict.get, self._holders, self._keys)), self._values
        )

    @contextmanager
    def following_variables(self, fn: Callable[..., Any]) -> Iterator[None]:
        """Guards the global and enclosing variables that fn names, unless the block sets them."""
        slots, cells = _variables_of(fn)
        in_slots, in_cells = [slot.get() for slot in slots], [_contents(cell) for cell in cells]
        for value in (*in_slots, *in_cells):
            self.watch(value)
        yield
        for slot, value in zip(slots, in_slots, strict=True):
            if slot.get() is value:
                self.add(slot, value)
        for cell, value in zip(cells, in_cells, strict=True):
            if _contents(cell) is value:
                self._cells.append((cell, value))


def _sequences_of(container: Any) -> tuple[Iterable[Any], ...]:
    return (container, container.values()) if isinstance(container, dict) else (container,)


def _are_same(found: list[Any], expected: list[Any]) -> bool:
    return all(map(operator.is_, found, expected)) or all(map(_is_same, found, expected))


def _is_same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(_is_same, a, b))
    # The spelling tells 0.0 from -0.0.
    return isinstance(a, (Number, str, MethodType)) and a == b and bool(a or repr(a) == repr(b))


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _function_in(value: Any) -> Any:
    """What a method, a partial or a decorated function calls. Any other value is returned."""
    if isinstance(value, (MethodType, partial)):
        return _function_in(value.func if isinstance(value, partial) else value.__func__)
    wrapped = inspect.getattr_static(value, "__wrapped__", None) if callable(value) else None
    return value if wrapped is None else _function_in(wrapped)


def _variables_of(fn: Any) -> tuple[list[Slot], list[CellType]]:
    """Those that a function names, and those of the helpers that it names in the same file."""
    slots: set[Slot] = set()
    cells: list[CellType] = []
    pending, seen = [fn], set()
    while pending:
        fn = pending.pop()
        if (inner := _function_in(fn)) is not fn:
            pending.append(inner)
        if not inspect.isfunction(fn) or fn in seen:
            continue
        seen.add(fn)
        named = {Slot(fn.__globals__, name) for name in _globals_read(fn.__code__)}
        slots |= named
        cells += fn.__closure__ or ()
        pending += map(_contents, fn.__closure__ or ())
        helpers = filter(inspect.isfunction, (_function_in(slot.get()) for slot in named))
        pending += [helper for helper in helpers if helper.__globals__ is fn.__globals__]
    return list(slots), cells


def _globals_read(code: CodeType) -> set[str]:
    names = {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}
    return names.union(*(_globals_read(x) for x in code.co_consts if isinstance(x, CodeType)))
