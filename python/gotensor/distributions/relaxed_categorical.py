"""The Gumbel-softmax distribution (Maddison and others, 2017; Jang and others, 2017)."""

import math
from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._odds import Weights
from gotensor.distributions._relaxed import Relaxed
from gotensor.distributions._scalar_transforms import ExpTransform
from gotensor.distributions.utils import Shape, Value, clamp_probs

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(Weights):
    """The logarithm of a draw from RelaxedOneHotCategorical."""

    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        temperature: Value,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_weights_(probs, logits)
        self.temperature = temperature
        super().__init__(self.param_shape[:-1], self.param_shape[-1:], validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        unit = clamp_probs(self._blank_(self.logits, sample_shape).uniform_())
        return ((self.logits - (-unit.log()).log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        classes, cooling = self._num_events, _C.as_tensor(self.temperature).log()
        terms = (self.logits - value * self.temperature).log_softmax(-1)
        return terms.sum(-1) + math.lgamma(classes) + (classes - 1) * cooling


class RelaxedOneHotCategorical(Relaxed):
    """Points of the simplex that tend to one-hot draws as the temperature falls to 0."""

    arg_constraints: ClassVar[Any] = Weights.arg_constraints
    support = constraints.simplex

    def __init__(
        self,
        temperature: Value,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args)
        super().__init__(base, ExpTransform(), validate_args)
