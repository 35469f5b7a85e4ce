"""The normal distribution."""

import math

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd import no_grad
from gotensor.distributions._location_scale import LocationScale
from gotensor.distributions.exp_family import ExponentialFamily
from gotensor.distributions.utils import Shape

__all__ = ["Normal"]


class Normal(LocationScale, ExponentialFamily):
    """The Gaussian distribution of mean `loc` and standard deviation `scale`."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return _C.normal(self.loc.expand(shape), self.scale.expand(shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.loc + self._blank_(self.loc, sample_shape).normal_() * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        return (
            -0.5 * self._standardised_(value).square() - self.scale.log() - math.log(math.tau) / 2
        )

    def cdf(self, value: Tensor) -> Tensor:
        return (1 + (self._standardised_(value) / math.sqrt(2)).erf()) / 2

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * (2 * value - 1).erfinv() * math.sqrt(2)

    def entropy(self) -> Tensor:
        return self.scale.log() + math.log(math.tau * math.e) / 2
