"""The uniform distribution."""

import math
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.utils import (
    Shape,
    Value,
    broadcast_all,
)

__all__ = ["Uniform"]


class Uniform(Distribution):
    """An even density on [low, high)."""

    has_rsample = True

    def __init__(self, low: Value, high: Value, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, (), validate_args)

    @property
    def arg_constraints(self) -> Any:
        return {"low": constraints.less_than(self.high), "high": constraints.greater_than(self.low)}

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Any:
        return constraints.interval(self.low, self.high)

    @property
    def __width(self) -> Tensor:
        return self.high - self.low

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def mode(self) -> Tensor:
        return _C.full_like(self.low, math.nan)

    @property
    def stddev(self) -> Tensor:
        return self.__width / math.sqrt(12)

    @property
    def variance(self) -> Tensor:
        return self.__width.square() / 12

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._blank_(self.low, sample_shape).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        return (
            _C.where((self.low <= value) & (self.high > value), 0, -math.inf).to(self.low)
            - self.__width.log()
        )

    def cdf(self, value: Tensor) -> Tensor:
        self._admit_(value)
        return ((value - self.low) / self.__width).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + value * self.__width

    def entropy(self) -> Tensor:
        return self.__width.log()
