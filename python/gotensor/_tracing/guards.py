"""The Python values that a graph takes for granted."""

import dis
import inspect
import operator
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from numbers import Number
from types import CellType, CodeType, MethodType
from typing import Any

_CONTAINERS = (list, tuple, set, dict)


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
        self._holders: list[dict[Any, Any]] = []
        self._keys: list[Any] = []
        self._values: list[Any] = []
        self._containers: list[Sized] = []
        self._sizes: list[int] = []
        self._sequences: list[tuple[Iterable[Any], list[Any]]] = []
        self._cells: list[tuple[CellType, Any]] = []
        self._watched: dict[int, tuple[Any, list[Any]]] = {}

    def add(self, slot: Slot, value: Any) -> None:
        """Takes a slot's value for granted."""
        self._holders.append(slot.holder)
        self._keys.append(slot.key)
        self._values.append(value)

    def add_size(self, container: Sized) -> None:
        """Takes the present size of a container for granted."""
        self._containers.append(container)
        self._sizes.append(len(container))

    def watch(self, value: Any) -> None:
        """Notes the items of the lists, sets and dicts in a value, before the function uses it."""
        pending = [value]
        while pending:
            value = pending.pop()
            if isinstance(value, _CONTAINERS) and id(value) not in self._watched:
                self._watched[id(value)] = value, (items := _items(value))
                pending += items

    def add_watched(self) -> None:
        """Takes the items for granted of those that the function has left as they were."""
        for container, items in self._watched.values():
            now = _items(container)
            if isinstance(container, tuple) or len(now) != len(items) or not _are_same(now, items):
                continue
            self.add_size(container)
            if isinstance(container, dict):
                for key, value in container.items():
                    self.add(Slot(container, key), value)
            elif items:
                self._sequences.append((container, items))
        self._watched.clear()

    def hold(self) -> bool:
        """Whether all is as the function found it."""
        for cell, value in self._cells:
            if (now := _contents(cell)) is not value and not _is_same(now, value):
                return False
        if self._sizes and list(map(len, self._containers)) != self._sizes:
            return False
        for sequence, items in self._sequences:
            if not _are_same(sequence, items):
                return False
        return not self._keys or _are_same(
            list(map(dict.get, self._holders, self._keys)), self._values
        )

    @contextmanager
    def following_variables(self, fn: Callable[..., Any]) -> Iterator[None]:
        """Guards the global and enclosing variables that fn names, unless the block sets them."""
        slots, cells = _variables_of(fn)
        in_slots, in_cells = [slot.get() for slot in slots], [_contents(cell) for cell in cells]
        self.watch((*in_slots, *in_cells))
        yield
        for slot, value in zip(slots, in_slots, strict=True):
            if slot.get() is value:
                self.add(slot, value)
        for cell, value in zip(cells, in_cells, strict=True):
            if _contents(cell) is value:
                self._cells.append((cell, value))


def _items(container: Any) -> list[Any]:
    return list(container.values() if isinstance(container, dict) else container)


def _are_same(found: Iterable[Any], expected: list[Any]) -> bool:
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


def _variables_of(fn: Any) -> tuple[list[Slot], list[CellType]]:
    """Those that a function names, and those of the helpers that it names in the same file."""
    slots: set[Slot] = set()
    cells: list[CellType] = []
    pending, seen = [fn], set()
    while pending:
        fn = pending.pop()
        if inspect.ismethod(fn):
            fn = fn.__func__
        if not inspect.isfunction(fn) or fn in seen:
            continue
        seen.add(fn)
        named = {Slot(fn.__globals__, name) for name in _globals_read(fn.__code__)}
        slots |= named
        cells += fn.__closure__ or ()
        pending += map(_contents, fn.__closure__ or ())
        helpers = filter(inspect.isfunction, map(Slot.get, named))
        pending += [helper for helper in helpers if helper.__globals__ is fn.__globals__]
    return list(slots), cells


def _globals_read(code: CodeType) -> set[str]:
    names = {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}
    return names.union(*(_globals_read(x) for x in code.co_consts if isinstance(x, CodeType)))
