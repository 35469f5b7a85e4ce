"""The geometric distribution."""

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions._odds import Odds
from gotensor.distributions.utils import Shape, Value
from gotensor.nn.functional import (
    binary_cross_entropy_with_logits,
)

__all__ = ["Geometric"]


class Geometric(Odds):
    """The number of Bernoulli trials that fail before one succeeds."""

    support = constraints.nonnegative_integer

    def __init__(
        self,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_odds_(probs, logits)
        super().__init__(self.param_shape, (), validate_args)
        if self._validate_args and probs is not None:
            self._require_("probs", self.probs, constraints.positive)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return _C.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        unit = self._blank_(self.probs, sample_shape).uniform_(finfo(self.probs.dtype).tiny, 1)
        return (unit.log() / (-self.probs).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        # With no failure, a certain success must not give 0 * log(0).
        failing = _C.where((value == 0) & (self.probs == 1), 0, self.probs)
        return self.probs.log() + value * (-failing).log1p()

    def entropy(self) -> Tensor:
        return (
            binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none") / self.probs
        )
