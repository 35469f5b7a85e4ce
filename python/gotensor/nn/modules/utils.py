"""Sizes that are given as one number for all dimensions, or as one for each."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

_Size = int | Sequence[int]


def _expand(size: _Size, dimensions: int) -> tuple[int, ...]:
    return tuple(size) if isinstance(size, Iterable) else (size,) * dimensions


def _ntuple(n: int) -> Callable[[_Size], tuple[int, ...]]:
    return lambda size: _expand(size, n)


# Private by name, but other people's layers import them.
_single = _ntuple(1)
_pair = _ntuple(2)
_triple = _ntuple(3)
_quadruple = _ntuple(4)


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Takes a prefix such as "module." off the keys that have it, in place."""
    for table in (state_dict, getattr(state_dict, "_metadata", {})):
        for key in list(table):
            if key.startswith(prefix) or (table is not state_dict and f"{key}." == prefix):
                table[key[len(prefix) :]] = table.pop(key)


def _reverse_repeat_tuple(t: tuple[int, ...], n: int) -> tuple[int, ...]:
    return sum(((size,) * n for size in t[::-1]), ())
