"""Distributions whose log-density is linear in their natural parameters."""

from collections.abc import Iterable

from gotensor._C import Tensor
from gotensor.autograd import enable_grad, grad
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.utils import Value, _sum_rightmost

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """A subclass gets an entropy and a KL divergence by differentiating its log-normaliser.

    It defines `_natural_params`, `_log_normalizer(*params)` and `_mean_carrier_measure`.
    """

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise self._lacks_("_natural_params")

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        raise self._lacks_("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Value:
        raise self._lacks_("_mean_carrier_measure")

    def _tangent_(self, towards: Iterable[Value]) -> Tensor:
        """The value at other natural parameters of the log-normaliser's tangent plane at these."""
        with enable_grad():
            here = [x.clone().requires_grad_() for x in self._natural_params]
            height = self._log_normalizer(*here)
            slopes = grad(height.sum(), here, create_graph=True)
        for x, target, slope in zip(here, towards, slopes, strict=True):
            height = height + _sum_rightmost((target - x) * slope, x.dim() - len(self.batch_shape))
        return height

    def entropy(self) -> Tensor:
        return self._tangent_([0] * len(self._natural_params)) - self._mean_carrier_measure
