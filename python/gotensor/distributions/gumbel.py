"""The Gumbel distribution."""

import math
from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.distributions import constraints
from gotensor.distributions._scalar_transforms import AffineTransform, ExpTransform
from gotensor.distributions.transformed_distribution import TransformedDistribution
from gotensor.distributions.uniform import Uniform
from gotensor.distributions.utils import (
    Value,
    broadcast_all,
)

__all__ = ["Gumbel"]

from gotensor.distributions.utils import euler_constant


class Gumbel(TransformedDistribution):
    """loc - scale * log(-log(u)), for a uniform u."""

    arg_constraints: ClassVar[Any] = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        limits, log = finfo(self.loc.dtype), ExpTransform().inv
        unit = Uniform(_C.full_like(self.loc, limits.tiny), 1 - limits.eps, False)
        steps = [log, AffineTransform(0, -1), log, AffineTransform(self.loc, -self.scale)]
        super().__init__(unit, steps, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc + euler_constant * self.scale

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return (math.pi * self.scale).square() / 6

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        z = (value - self.loc) / self.scale
        return -z - (-z).exp() - self.scale.log()

    def entropy(self) -> Tensor:
        return self.scale.log() + euler_constant + 1
