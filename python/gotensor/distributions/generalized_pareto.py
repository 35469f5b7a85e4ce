"""The generalised Pareto distribution."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._location_scale import LocationScale
from gotensor.distributions.utils import (
    Shape,
    Value,
    broadcast_all,
)

__all__ = ["GeneralizedPareto"]


class GeneralizedPareto(LocationScale):
    """Excesses over `loc`, whose tail is heavy, exponential or cut as `concentration` falls."""

    arg_constraints: ClassVar[Any] = {
        **LocationScale.arg_constraints,
        "concentration": constraints.real,
    }

    def __init__(
        self, loc: Value, scale: Value, concentration: Value, validate_args: bool | None = None
    ) -> None:
        loc, scale, self.concentration = broadcast_all(loc, scale, concentration)
        super().__init__(loc, scale, validate_args)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Any:
        return constraints.interval(
            self.loc,
            _C.where(self.concentration < 0, self.loc - self.scale / self.concentration, math.inf),
        )

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale / (1 - self.concentration).masked_fill(
            self.concentration >= 1, math.nan
        )

    @property
    def variance(self) -> Tensor:
        return (self.scale / (1 - self.concentration)).square() / (
            1 - 2 * self.concentration
        ).masked_fill(self.concentration >= 0.5, math.nan)

    def __bent(self, bend: Callable[[Tensor], Tensor], z: Tensor) -> Tensor:
        """bend(concentration * z) / concentration, which tends to z."""
        straight = self.concentration.abs() <= 1e-8
        tail = self.concentration.masked_fill(straight, 1)
        return _C.where(straight, z, bend(tail * z) / tail)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._blank_(self.loc, sample_shape).uniform_())

    def log_survival_function(self, value: Tensor) -> Tensor:
        """The logarithm of 1 - cdf."""
        return -self.__bent(_C.log1p, self._standardised_(value))

    def log_cdf(self, value: Tensor) -> Tensor:
        """The logarithm of cdf."""
        return self.cdf(value).log()

    def log_prob(self, value: Tensor) -> Tensor:
        return (1 + self.concentration) * self.log_survival_function(value) - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return -self.log_survival_function(value).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self.__bent(_C.expm1, -(-value).log1p())

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1
