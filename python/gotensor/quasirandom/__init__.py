"""Low-discrepancy sequences."""

from typing import Self

import gotensor
from gotensor._C import Generator, Tensor
from gotensor.quasirandom._directions import BITS, directions

__all__ = ["SobolEngine"]


class SobolEngine:
    """Sobol's sequence in the unit cube, on the CPU.

    `scramble` applies a random linear scrambling and a digital shift, drawn from `seed` or else
    from the global generator.
    """

    MAXBIT = BITS
    MAXDIM = 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        if not 1 <= dimension <= self.MAXDIM:
            raise ValueError(f"SobolEngine: dimension is from 1 to {self.MAXDIM}, got {dimension}")
        self.dimension, self.scramble, self.seed = dimension, scramble, seed
        self.sobolstate = gotensor.tensor(directions(dimension), device="cpu")
        self.shift = self.sobolstate.new_zeros(dimension)
        self.num_generated = 0
        if scramble:
            self.__scramble(None if seed is None else Generator().manual_seed(seed))

    def __scramble(self, generator: Generator | None) -> None:
        def coins(*shape: int) -> Tensor:
            return gotensor.randint(2, (self.dimension, *shape), generator=generator, device="cpu")

        places = gotensor.arange(BITS, device="cpu")
        self.shift = (coins(BITS) << places).sum(1)
        # Each digit gains some of the more significant ones, modulo 2.
        mixing = coins(BITS, BITS).float().tril_(-1)
        from_top = places.flip(0)
        digits = self.sobolstate[..., None] >> from_top & 1
        mixed = (digits + (digits.float() @ mixing.mT).long()) & 1
        self.sobolstate = (mixed << from_top).sum(2)

    def __advance(self, n: int) -> int:
        """Pass over n points, and return the index of the first."""
        if not 0 <= n <= (left := 2**BITS - self.num_generated):
            raise ValueError(f"SobolEngine: can take from 0 to {left} more points, got {n}")
        self.num_generated += n
        return self.num_generated - n

    def draw(
        self, n: int = 1, out: Tensor | None = None, dtype: gotensor.dtype | None = None
    ) -> Tensor:
        """The next n points, one a row."""
        first = self.__advance(n)
        indices = gotensor.arange(first, first + n, device="cpu")[:, None]
        gray, points = indices ^ indices >> 1, self.shift.repeat(n, 1)
        for bit in range((first + n - 1).bit_length()):
            points ^= (gray >> bit & 1) * self.sobolstate[:, bit]
        result = (points.double() / 2**BITS).to(dtype or gotensor.get_default_dtype())
        return result if out is None else out.resize_(result.shape).copy_(result)

    def draw_base2(
        self, m: int, out: Tensor | None = None, dtype: gotensor.dtype | None = None
    ) -> Tensor:
        """The next 2**m points, which must bring the total to a power of 2, as balance needs."""
        if (total := self.num_generated + 2**m).bit_count() != 1:
            raise ValueError(f"draw_base2: that would make {total} points, not a power of 2")
        return self.draw(2**m, out, dtype)

    def reset(self) -> Self:
        """Go back to the first point."""
        self.num_generated = 0
        return self

    def fast_forward(self, n: int) -> Self:
        """Skip n points."""
        self.__advance(n)
        return self

    def __repr__(self) -> str:
        options = [f"dimension={self.dimension}", *["scramble=True"] * bool(self.scramble)]
        options += [f"seed={self.seed}"] * (self.seed is not None)
        return f"{type(self).__name__}({', '.join(options)})"
