"""Generators of random numbers, and the default ones' seeds."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Generator, Tensor
from gotensor._tensor.extend import extends

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from contextlib import _GeneratorContextManager
    from typing import Any, SupportsInt

# Where PyTorch's generators start until they are seeded.
_UNSEEDED = 67280421310721


def _signed(seed: SupportsInt) -> int:
    """A seed's 64 bits as the signed number that the extension takes."""
    number = int(seed)
    if not -(2**63) <= number < 2**64:
        raise ValueError(f"a seed must fit in 64 bits, got {number}")
    return number - 2**64 if number >= 2**63 else number


def _unpredictable() -> int:
    from os import urandom

    return int.from_bytes(urandom(8))


@extends(Generator)
class _Generator:
    def __new__(cls, device: _C.device | str | int = "cpu") -> Any:
        return _C._generator_new(cls, device, _UNSEEDED)

    @property
    def device(self: Any) -> _C.device:
        """The device that the generator draws for."""
        return _C._generator_device(self)

    def manual_seed(self: Any, seed: int) -> Any:
        """Restart the stream from a seed, and return the generator."""
        _C._generator_seed(self, _signed(seed))
        return self

    def seed(self: Any) -> int:
        """Restart the stream from an unpredictable seed, and return that."""
        return int(self.manual_seed(_unpredictable()).initial_seed())

    def initial_seed(self: Any) -> int:
        """The seed that the stream started from."""
        return _C._generator_initial_seed(self) % 2**64

    def get_state(self: Any) -> Tensor:
        """The position in the stream, as a ByteTensor."""
        return _C._generator_state(self)

    def set_state(self: Any, new_state: Tensor) -> Any:
        """Return to a position that `get_state` gave, and return the generator."""
        _C._generator_set_state(self, new_state)
        return self

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return type(self), (self.device,), self.get_state()

    __setstate__ = set_state


default_generator = _C._generator_default("cpu")


def manual_seed(seed: SupportsInt) -> Generator:
    """Seed the default generator of every device, and return the CPU's."""
    _C._manual_seed(_signed(seed))
    return default_generator


def seed() -> int:
    """Seed the default generator of every device unpredictably, and return the seed."""
    manual_seed(_unpredictable())
    return initial_seed()


def initial_seed() -> int:
    """The seed that the CPU's default generator started from."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The position of the CPU's default generator, as a ByteTensor in PyTorch's format."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Return the CPU's default generator to a position that `get_rng_state` gave."""
    default_generator.set_state(new_state)


def fork_rng(
    devices: Iterable[Any] | None = None,
    enabled: bool = True,
    _caller: str = "fork_rng",
    _devices_kw: str = "devices",
    device_type: str | None = None,
) -> _GeneratorContextManager[None]:
    """Put the default generators back after a block or a call: the CPU's, and those of `devices`.

    By default those are all GPUs. The two private arguments only word a warning of PyTorch's.
    """
    from contextlib import contextmanager

    return contextmanager(_forked)(devices if device_type in (None, "cuda") else (), enabled)


def _forked(devices: Iterable[Any] | None, enabled: bool) -> Iterator[None]:
    generators = []
    if enabled:
        gpus = range(_C._cuda_count()) if devices is None else map(_C._cuda_index, devices)
        generators = [default_generator, *map(_C._generator_default, gpus)]
    states = [generator.get_state() for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)
