"""The continuous Bernoulli distribution."""

from collections.abc import Callable

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._odds import Odds
from gotensor.distributions.exp_family import ExponentialFamily
from gotensor.distributions.utils import Shape, Value, clamp_probs, lazy_property

__all__ = ["ContinuousBernoulli"]


class ContinuousBernoulli(Odds, ExponentialFamily):
    """A density on [0, 1] in proportion to exp(logits * x).

    Where `probs` is within `lims`, the closed forms cancel badly, and series take their place.
    """

    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self,
        probs: Value | None = None,
        logits: Value | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._set_odds_(probs, logits)
        self._lims = lims
        super().__init__(self.param_shape, (), validate_args)
        if probs is not None:
            self.probs = clamp_probs(self.probs)

    @lazy_property
    def probs(self) -> Tensor:
        return clamp_probs(self.logits.sigmoid())

    def __by_slope(
        self, closed: Callable[[Tensor], Tensor], series: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """A function of the logits, in double precision."""
        slope = self.logits.double()
        flat = (self.probs > self._lims[0]) & (self.probs <= self._lims[1])
        return _C.where(flat, series(slope), closed(slope.masked_fill(flat, 1))).to(self.logits)

    @property
    def _log_area_(self) -> Tensor:
        return self.__by_slope(
            lambda t: t.relu() + (-(-t.abs()).expm1() / t.abs()).log(),
            lambda t: t / 2 + t**2 / 24 - t**4 / 2880,
        )

    @property
    def mean(self) -> Tensor:
        return self.__by_slope(
            lambda t: 0.5 + 0.5 / (t / 2).tanh() - 1 / t, lambda t: 0.5 + t / 12 - t**3 / 720
        )

    @property
    def variance(self) -> Tensor:
        return self.__by_slope(
            lambda t: t**-2 - (2 * (t / 2).sinh()) ** -2, lambda t: 1 / 12 - t**2 / 240
        )

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._blank_(self.probs, sample_shape).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        return self.logits * value - self._log_area_

    def cdf(self, value: Tensor) -> Tensor:
        self._admit_(value)
        x = value.clamp(0, 1).double()

        # Here and in icdf no exponent is positive, so a steep slope can't overflow.
        def closed(t: Tensor) -> Tensor:
            return (t.relu() * (x - 1)).exp() * (-t.abs() * x).expm1() / (-t.abs()).expm1()

        return self.__by_slope(closed, lambda t: x + t * x * (x - 1) / 2)

    def icdf(self, value: Tensor) -> Tensor:
        u = _C.as_tensor(value, dtype=_C.float64, device=self._param.device)

        def closed(t: Tensor) -> Tensor:
            mixed = (1 - u) * (-t.relu()).exp() + u * (t - t.relu()).exp()
            return ((mixed.log() + t.relu()) / t).clamp(0, 1)

        return self.__by_slope(closed, lambda t: u + t * u * (1 - u) / 2)

    def entropy(self) -> Tensor:
        return self._log_area_ - self.logits * self.mean
