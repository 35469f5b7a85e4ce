"""Sizes that are given as one number for all dimensions, or as one for each."""

from collections.abc import Callable, Iterable, Sequence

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
