"""The F distribution."""

import math
from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.distributions import constraints
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.gamma import Gamma
from gotensor.distributions.utils import (
    Shape,
    Value,
    broadcast_all,
)

__all__ = ["FisherSnedecor"]


class FisherSnedecor(Distribution):
    """The ratio of two chi-squared draws, each over its degrees of freedom."""

    arg_constraints: ClassVar[Any] = {"df1": constraints.positive, "df2": constraints.positive}
    support = constraints.positive
    has_rsample = True

    def __init__(self, df1: Value, df2: Value, validate_args: bool | None = None) -> None:
        self.df1, self.df2 = broadcast_all(df1, df2)
        super().__init__(self.df1.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.df2 / (self.df2 - 2).masked_fill(self.df2 <= 2, math.nan)

    @property
    def mode(self) -> Tensor:
        return (1 - 2 / self.df1).masked_fill(self.df1 <= 2, math.nan) * self.df2 / (self.df2 + 2)

    @property
    def variance(self) -> Tensor:
        return (
            2
            * self.mean.square()
            * (self.df1 + self.df2 - 2)
            / self.df1
            / (self.df2 - 4).masked_fill(self.df2 <= 4, math.nan)
        )

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        above, below = (
            Gamma(df / 2, df, False).rsample(sample_shape) for df in (self.df1, self.df2)
        )
        return (above / below).clamp(min=finfo(above.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        a, b, odds = self.df1 / 2, self.df2 / 2, value * self.df1 / self.df2
        log_beta = a.lgamma() + b.lgamma() - (a + b).lgamma()
        return a * odds.log() - (a + b) * odds.log1p() - value.log() - log_beta
