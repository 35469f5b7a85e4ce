"""The von Mises distribution."""

import math
from typing import Any, ClassVar

from gotensor import _C, special
from gotensor._C import Tensor
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.utils import (
    Shape,
    Value,
    broadcast_all,
)

__all__ = ["VonMises"]


class VonMises(Distribution):
    """Angles, with a density in proportion to exp(concentration * cos(x - loc))."""

    arg_constraints: ClassVar[Any] = {
        "loc": constraints.real,
        "concentration": constraints.positive,
    }
    support = constraints.real

    def __init__(self, loc: Value, concentration: Value, validate_args: bool | None = None) -> None:
        self.loc, self.concentration = broadcast_all(loc, concentration)
        super().__init__(self.loc.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        """The circular variance."""
        return 1 - special.i1e(self.concentration) / special.i0e(self.concentration)

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws in [-pi, pi), by rejection from a wrapped Cauchy (Best and Fisher, 1979)."""
        # Past these bounds a draw is uniform, or is loc, to the last bit.
        kappa = self.concentration.double().clamp(1e-300, 1e300)
        # The paper's r, less 1, which r itself would round away as the concentration grows.
        excess = (1 + 1 / ((1 + 4 * kappa.square()).sqrt() + 2 * kappa)) / (2 * kappa)
        angles = self._blank_(kappa, sample_shape).fill_(math.nan)
        pending = (self.concentration > 0).expand_as(angles)
        while pending.any():
            turn, height, side = self._blank_(kappa, (3, *sample_shape)).uniform_()
            half = math.pi / 2 * turn
            spread = excess + 2 * half.cos().square()
            gap = kappa * excess * ((2 + excess) / spread)
            accepted = (gap * (2 - gap) > height) | ((gap / height).log() >= gap - 1)
            size = 2 * (half.sin() * (excess / spread).sqrt()).asin()
            angles = _C.where(accepted, (side - 0.5).sign() * size, angles)
            pending = pending & ~accepted
        return ((angles + self.loc + math.pi) % math.tau - math.pi).to(self.loc)

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        area = math.tau * special.i0e(self.concentration)
        return self.concentration * ((value - self.loc).cos() - 1) - area.log()
