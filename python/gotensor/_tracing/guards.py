"""The Python values that a graph takes for granted."""

import dis
import inspect
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CellType, CodeType
from typing import Any

from gotensor._C import Tensor
from gotensor.nn import Module
from gotensor.optim import Optimizer

# An int is left out, since it is most often a counter.
_FOLLOWED_VARIABLES = (Tensor, Module, Optimizer, float)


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
        self._tables: list[dict[Any, Any]] = []
        self._sizes: list[int] = []
        self._cells: list[tuple[CellType, Any]] = []

    def add(self, slot: Slot, value: Any) -> None:
        """Takes a slot's value for granted."""
        self._holders.append(slot.holder)
        self._keys.append(slot.key)
        self._values.append(value)

    def add_size(self, table: dict[Any, Any]) -> None:
        """Takes the present size of a dict for granted."""
        self._tables.append(table)
        self._sizes.append(len(table))

    def hold(self) -> bool:
        """Whether all is as the function found it."""
        for cell, value in self._cells:
            if (now := _contents(cell)) is not value and not _is_same(now, value):
                return False
        if not self._keys:
            return True
        found = list(map(dict.get, self._holders, self._keys))
        return list(map(len, self._tables)) == self._sizes and (
            all(map(operator.is_, found, self._values)) or all(map(_is_same, found, self._values))
        )

    @contextmanager
    def following_variables(self, fn: Callable[..., Any]) -> Iterator[None]:
        """Guards the global and enclosing variables that fn names, unless the block sets them."""
        slots, cells = _variables_of(fn)
        in_slots, in_cells = [slot.get() for slot in slots], [_contents(cell) for cell in cells]
        yield
        for slot, value in zip(slots, in_slots, strict=True):
            if isinstance(value, _FOLLOWED_VARIABLES) and slot.get() is value:
                self.add(slot, value)
        for cell, value in zip(cells, in_cells, strict=True):
            if isinstance(value, _FOLLOWED_VARIABLES) and _contents(cell) is value:
                self._cells.append((cell, value))


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, (int, float, str)) and a == b)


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
