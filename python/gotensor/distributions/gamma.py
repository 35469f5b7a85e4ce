"""The gamma distribution."""

from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.distributions import constraints
from gotensor.distributions.exp_family import ExponentialFamily
from gotensor.distributions.utils import Shape, Value, broadcast_all

__all__ = ["Gamma"]


class Gamma(ExponentialFamily):
    """A density in proportion to x ** (concentration - 1) * exp(-rate * x)."""

    arg_constraints: ClassVar[Any] = {
        "concentration": constraints.positive,
        "rate": constraints.positive,
    }
    support = constraints.nonnegative
    has_rsample = True

    def __init__(
        self, concentration: Value, rate: Value, validate_args: bool | None = None
    ) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return (self.concentration - 1).clamp(min=0) / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shapes = self.concentration.expand(self._extended_shape(sample_shape))
        draws = _C._standard_gamma(shapes) / self.rate
        # The floor keeps logarithms finite, and must not stop the gradient.
        draws.data.clamp_(min=finfo(draws.dtype).tiny)
        return draws

    def log_prob(self, value: Tensor) -> Tensor:
        value = _C.as_tensor(value, dtype=self.rate.dtype, device=self.rate.device)
        self._admit_(value)
        shape = self.concentration
        return (
            _C.xlogy(shape - 1, value)
            - self.rate * value
            + shape * self.rate.log()
            - shape.lgamma()
        )

    def cdf(self, value: Tensor) -> Tensor:
        self._admit_(value)
        return _C.igamma(self.concentration, self.rate * value)

    def entropy(self) -> Tensor:
        shape = self.concentration
        return shape + shape.lgamma() - (shape - 1) * shape.digamma() - self.rate.log()
