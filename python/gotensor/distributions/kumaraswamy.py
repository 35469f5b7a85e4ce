"""The Kumaraswamy distribution."""

import math
from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._base_transforms import Transform
from gotensor.distributions._scalar_transforms import AffineTransform, PowerTransform
from gotensor.distributions.transformed_distribution import TransformedDistribution
from gotensor.distributions.uniform import Uniform
from gotensor.distributions.utils import (
    Value,
    broadcast_all,
)

__all__ = ["Kumaraswamy"]

from gotensor.distributions.utils import euler_constant


class Kumaraswamy(TransformedDistribution):
    """A draw exceeds x in [0, 1] with probability (1 - x ** concentration1) ** concentration0."""

    arg_constraints: ClassVar[Any] = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self, concentration1: Value, concentration0: Value, validate_args: bool | None = None
    ) -> None:
        a, b = self.concentration1, self.concentration0 = broadcast_all(
            concentration1, concentration0
        )
        steps: list[Transform] = [
            PowerTransform(1 / b),
            AffineTransform(1, -1),
            PowerTransform(1 / a),
        ]
        super().__init__(Uniform(_C.zeros_like(a), 1, validate_args), steps, validate_args)

    def __moment(self, order: int) -> Tensor:
        power, b = 1 + order / self.concentration1, self.concentration0
        return (power.lgamma() + (b + 1).lgamma() - (power + b).lgamma()).exp()

    @property
    def mean(self) -> Tensor:
        return self.__moment(1)

    @property
    def mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return (((a - 1) / (a * b - 1)) ** (1 / a)).masked_fill((a < 1) | (b < 1), math.nan)

    @property
    def variance(self) -> Tensor:
        return self.__moment(2) - self.mean.square()

    def entropy(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        harmonic = (b + 1).digamma() + euler_constant
        return 1 - 1 / b + (1 - 1 / a) * harmonic - (a * b).log()
