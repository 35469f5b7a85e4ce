"""The categorical distribution, as one-hot vectors."""

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions._odds import Weights
from gotensor.distributions.utils import Shape
from gotensor.nn.functional import (
    one_hot,
)

__all__ = ["OneHotCategorical", "OneHotCategoricalStraightThrough"]


class OneHotCategorical(Weights):
    """A vector that is 1 for one class, drawn as by Categorical, and 0 for the others."""

    support = constraints.one_hot
    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_weights_(probs, logits)
        super().__init__(self.param_shape[:-1], self.param_shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return one_hot(self.probs.argmax(-1), self._num_events).to(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return one_hot(self._draw_classes_(sample_shape), self._num_events).to(self.probs)

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        return self._log_prob_of_(value.max(-1)[1])

    def entropy(self) -> Tensor:
        return self._class_entropy_()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated_(_C.eye(self._num_events).to(self._param), expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """A OneHotCategorical whose `rsample` passes its gradient straight to the probabilities."""

    has_rsample = True

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())
