"""The Cauchy distribution."""

import math

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions._location_scale import LocationScale
from gotensor.distributions.utils import Shape

__all__ = ["Cauchy"]


class Cauchy(LocationScale):
    """The Lorentz distribution of median `loc` and half-width `scale`."""

    @property
    def mean(self) -> Tensor:
        return _C.full_like(self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        return _C.full_like(self.loc, math.inf)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.loc + self._blank_(self.loc, sample_shape).cauchy_() * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardised_(value).square().log1p() - (math.pi * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        return 0.5 + self._standardised_(value).atan() / math.pi

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * (math.pi * (value - 0.5)).tan()

    def entropy(self) -> Tensor:
        return (4 * math.pi * self.scale).log()
