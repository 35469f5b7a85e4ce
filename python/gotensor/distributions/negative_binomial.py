"""The negative binomial distribution."""

from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions._odds import Odds
from gotensor.distributions.gamma import Gamma
from gotensor.distributions.utils import Shape, Value
from gotensor.nn.functional import (
    logsigmoid,
)

__all__ = ["NegativeBinomial"]


class NegativeBinomial(Odds):
    """The number of successes before `total_count` Bernoulli trials have failed."""

    arg_constraints: ClassVar[Any] = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer

    def __init__(
        self,
        total_count: Value,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.total_count = self._set_odds_(probs, logits, total_count)[0].to(self._param)
        super().__init__(self.param_shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean / (-self.logits).sigmoid()

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        rates = Gamma(self.total_count, (-self.logits).exp(), validate_args=False)
        return _C.poisson(rates.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        trials = self.total_count + value
        ways = trials.lgamma() - self.total_count.lgamma() - (value + 1.0).lgamma()
        odds = value * logsigmoid(self.logits) + self.total_count * logsigmoid(-self.logits)
        return ways.masked_fill(trials == 0, 0) + odds
