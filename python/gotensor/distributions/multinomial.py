"""The multinomial distribution."""

import math
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions._odds import Weights
from gotensor.distributions.binomial import Binomial
from gotensor.distributions.utils import Shape

__all__ = ["Multinomial"]


class Multinomial(Weights):
    """How often each class comes in `total_count` draws. `log_prob` takes any total up to that."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(
                f"total_count must be one int, got {type(total_count).__name__}"
            )
        self.total_count = total_count
        self._set_weights_(probs, logits)
        super().__init__(self.param_shape[:-1], self.param_shape[-1:], validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> Any:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        classes = self._draw_classes_((self.total_count, *sample_shape)).movedim(0, -1)
        counts = classes.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add_(-1, classes, _C.ones_like(classes)).to(self.probs)

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        ways = (value.sum(-1) + 1).lgamma() - (value + 1).lgamma().sum(-1)
        # An impossible class that never came must not give 0 * -inf.
        logits = _C.where((value == 0) & self.logits.isneginf(), 0, self.logits)
        return ways + (value * logits).sum(-1)

    def entropy(self) -> Tensor:
        each = Binomial(self.total_count, self.probs, validate_args=False)
        counts = each.enumerate_support(False)
        repeats = (each.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return (
            self.total_count * self._class_entropy_() - math.lgamma(self.total_count + 1) + repeats
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
