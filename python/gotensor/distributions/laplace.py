"""The Laplace distribution."""

import math

from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.distributions._location_scale import LocationScale
from gotensor.distributions.utils import Shape

__all__ = ["Laplace"]


class Laplace(LocationScale):
    """A density that falls exponentially on both sides of `loc`."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return math.sqrt(2) * self.scale

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def __quantile(self, signed: Tensor) -> Tensor:
        """The point that has this probability between it and its mirror image."""
        return self.loc - self.scale * signed.sign() * (-signed.abs()).log1p()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        least = finfo(self.loc.dtype).eps - 1
        return self.__quantile(self._blank_(self.loc, sample_shape).uniform_(least, 1))

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardised_(value).abs() - (2 * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        z = self._standardised_(value)
        return (1 - z.sign() * (-z.abs()).expm1()) / 2

    def icdf(self, value: Tensor) -> Tensor:
        return self.__quantile(2 * value - 1)

    def entropy(self) -> Tensor:
        return (2 * self.scale).log() + 1
