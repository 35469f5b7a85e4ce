"""Random draws that happen where their generator is, whatever the default device."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Generator


def place(generator: Generator | None) -> _C.device | str:
    return "cpu" if generator is None else generator.device


def new_seed(generator: Generator | None) -> int:
    seed = _C.empty((), dtype=_C.int64, device=place(generator))
    return int(seed.random_(generator=generator))


def permutation(count: int, generator: Generator | None) -> list[int]:
    order: list[int] = _C.randperm(count, generator=generator, device=place(generator)).tolist()
    return order
