"""Student's t distribution."""

import math
from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._location_scale import LocationScale
from gotensor.distributions.chi2 import Chi2
from gotensor.distributions.utils import (
    Shape,
    Value,
    broadcast_all,
)

__all__ = ["StudentT"]


class StudentT(LocationScale):
    """Student's t with `df` degrees of freedom."""

    arg_constraints: ClassVar[Any] = {"df": constraints.positive, **LocationScale.arg_constraints}

    def __init__(
        self, df: Value, loc: Value = 0.0, scale: Value = 1.0, validate_args: bool | None = None
    ) -> None:
        self.df, loc, scale = broadcast_all(df, loc, scale)
        super().__init__(loc, scale, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc.masked_fill(self.df <= 1, math.nan)

    @property
    def variance(self) -> Tensor:
        finite = self.scale.square() * self.df / (self.df - 2).masked_fill(self.df <= 2, 1)
        return finite.masked_fill(self.df <= 2, math.inf).masked_fill(self.df <= 1, math.nan)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        normal = self._blank_(self.df, sample_shape).normal_()
        spread = Chi2(self.df, validate_args=False).rsample(sample_shape) / self.df
        return self.loc + self.scale * (normal * spread.rsqrt())

    def __log_width(self) -> Tensor:
        ratio = (self.df / 2).lgamma() - ((self.df + 1) / 2).lgamma()
        return self.scale.log() + (math.pi * self.df).log() / 2 + ratio

    def log_prob(self, value: Tensor) -> Tensor:
        decay = (self._standardised_(value).square() / self.df).log1p()
        return -(self.df + 1) / 2 * decay - self.__log_width()

    def entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        return self.__log_width() + power * (power.digamma() - (self.df / 2).digamma())
