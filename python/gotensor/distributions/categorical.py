"""The categorical distribution."""

import math
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions._odds import Weights
from gotensor.distributions.utils import Shape

__all__ = ["Categorical"]


class Categorical(Weights):
    """An index into the last dimension of `probs` or `logits`, which need not be normalised."""

    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_weights_(probs, logits)
        super().__init__(self.param_shape[:-1], (), validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Any:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        return self._param.new_full(self._batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self.mean

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self._draw_classes_(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        return self._log_prob_of_(value)

    def entropy(self) -> Tensor:
        return self._class_entropy_()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated_(_C.arange(self._num_events, device=self._param.device), expand)
