"""The Bernoulli distribution."""

import math

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions._odds import Odds
from gotensor.distributions.exp_family import ExponentialFamily
from gotensor.distributions.utils import (
    Shape,
    Value,
    broadcast_all,
)
from gotensor.nn.functional import (
    binary_cross_entropy_with_logits,
)

__all__ = ["Bernoulli"]


class Bernoulli(Odds, ExponentialFamily):
    """1 with probability `probs`, or log-odds `logits`, and otherwise 0."""

    support = constraints.boolean
    has_enumerate_support = True

    def __init__(
        self,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_odds_(probs, logits)
        super().__init__(self.param_shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).to(self.probs).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return _C.bernoulli(self.probs.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        logits, value = broadcast_all(self.logits, value)
        return -binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated_(self._param.new_tensor([0, 1]), expand)
