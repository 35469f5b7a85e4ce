"""The Dirichlet distribution."""

from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.autograd import Function
from gotensor.autograd.function import once_differentiable
from gotensor.distributions import constraints
from gotensor.distributions.exp_family import ExponentialFamily
from gotensor.distributions.utils import Shape
from gotensor.nn.functional import (
    one_hot,
)

__all__ = ["Dirichlet"]


def _sample_dirichlet(input: Tensor, generator: _C.Generator | None = None) -> Tensor:
    """A draw for each vector of concentrations along the last dimension."""
    gammas, limits = _C._standard_gamma(input.double(), generator), finfo(input.dtype)
    shares = (gammas / gammas.sum(-1, keepdim=True)).to(input.dtype)
    return shares.clamp_(limits.tiny, 1 - limits.eps / 2)


class _Draw(Function):
    """Normalised gamma draws, with the pathwise gradient of Jankowiak and Obermeyer (2018)."""

    @staticmethod
    def forward(ctx: Any, concentration: Tensor) -> Tensor:
        shares = _sample_dirichlet(concentration)
        ctx.save_for_backward(concentration, shares)
        return shares

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        own, shares = (x.double() for x in ctx.saved_tensors)
        # As one share grows, the others shrink in proportion.
        rates = _C._beta_sensitivity(own, own.sum(-1, keepdim=True) - own, shares)
        return rates * (gradient - (shares * gradient).sum(-1, keepdim=True))


class Dirichlet(ExponentialFamily):
    """Vectors that sum to 1, with a density in proportion to prod(x ** (concentration - 1))."""

    arg_constraints: ClassVar[Any] = {
        "concentration": constraints.independent(constraints.positive, 1)
    }
    support = constraints.simplex
    has_rsample = True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.dim() == 0:
            raise ValueError("concentration needs a dimension for the classes")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def __total(self) -> Tensor:
        return self.concentration.sum(-1, keepdim=True)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.__total

    @property
    def mode(self) -> Tensor:
        excess = (self.concentration - 1).clamp(min=0)
        peak = excess / excess.sum(-1, keepdim=True)
        corner = one_hot(peak.argmax(-1), peak.shape[-1]).to(peak)
        return _C.where((self.concentration < 1).all(-1, keepdim=True), corner, peak)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self.__total + 1)

    @property
    def _log_beta_(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

    @property
    def _mean_log_(self) -> Tensor:
        return self.concentration.digamma() - self.__total.digamma()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return _Draw.apply(self.concentration.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        return _C.xlogy(self.concentration - 1, value).sum(-1) - self._log_beta_

    def entropy(self) -> Tensor:
        return self._log_beta_ - ((self.concentration - 1) * self._mean_log_).sum(-1)
