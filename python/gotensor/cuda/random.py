"""The default generators of the GPUs. Seeding does nothing where there is no GPU."""

from __future__ import annotations

from collections.abc import Iterable
from typing import SupportsInt

from gotensor import _C
from gotensor.cuda._devices import Place, device_count, is_available
from gotensor.random import _signed, _unpredictable

__all__ = [
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "set_rng_state",
    "set_rng_state_all",
]


def _generator(device: Place = None) -> _C.Generator:
    return _C._generator_default(_C._cuda_index(device))


def manual_seed(seed: SupportsInt) -> None:
    """Seed the current GPU's generator."""
    if is_available():
        _generator().manual_seed(int(seed))


def manual_seed_all(seed: SupportsInt) -> None:
    """Seed every GPU's generator."""
    _C._seed_gpus(_signed(seed))


def seed() -> None:
    """Seed the current GPU's generator unpredictably."""
    manual_seed(_unpredictable())


def seed_all() -> None:
    """Seed every GPU's generator with one unpredictable seed."""
    manual_seed_all(_unpredictable())


def initial_seed() -> int:
    """The seed that the current GPU's generator started from."""
    return _generator().initial_seed()


def get_rng_state(device: Place = "cuda") -> _C.Tensor:
    """The position of a GPU's generator, as a ByteTensor."""
    return _generator(device).get_state()


def set_rng_state(new_state: _C.Tensor, device: Place = "cuda") -> None:
    """Return a GPU's generator to a position that `get_rng_state` gave."""
    _generator(device).set_state(new_state)


def get_rng_state_all() -> list[_C.Tensor]:
    """The position of every GPU's generator."""
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[_C.Tensor]) -> None:
    """Return every GPU's generator to the positions that `get_rng_state_all` gave."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
