"""The binomial distribution."""

from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions._odds import Odds
from gotensor.distributions.utils import Shape, Value
from gotensor.nn.functional import (
    logsigmoid,
)

__all__ = ["Binomial"]


class Binomial(Odds):
    """The number of successes in `total_count` Bernoulli trials."""

    arg_constraints: ClassVar[Any] = {
        "total_count": constraints.nonnegative_integer,
        **Odds.arg_constraints,
    }
    has_enumerate_support = True

    def __init__(
        self,
        total_count: Value = 1,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.total_count = self._set_odds_(probs, logits, total_count)[0].to(self._param)
        super().__init__(self.param_shape, (), validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Any:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return _C.minimum(((self.total_count + 1) * self.probs).floor(), self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return _C.binomial(self.total_count.expand(self._extended_shape(sample_shape)), self.probs)

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        failures = self.total_count - value
        ways = (self.total_count + 1).lgamma() - (value + 1).lgamma() - (failures + 1).lgamma()
        return ways + value * logsigmoid(self.logits) + failures * logsigmoid(-self.logits)

    def entropy(self) -> Tensor:
        terms = self.log_prob(self.enumerate_support(False))
        return -(terms.exp() * terms).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        most = int(self.total_count.max())
        if (self.total_count != most).any():
            raise NotImplementedError("the support can't be listed where total_count varies")
        return self._enumerated_(_C.arange(most + 1).to(self._param), expand)
