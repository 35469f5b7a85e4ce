"""A differentiable stand-in for the Bernoulli distribution (Maddison and others, 2017)."""

from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._odds import Odds
from gotensor.distributions._relaxed import Relaxed
from gotensor.distributions._scalar_transforms import SigmoidTransform
from gotensor.distributions.utils import Shape, Value, probs_to_logits
from gotensor.nn.functional import logsigmoid

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(Odds):
    """The logits plus logistic noise, over the temperature."""

    support = constraints.real
    has_rsample = True

    def __init__(
        self,
        temperature: Value,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_odds_(probs, logits)
        self.temperature = temperature
        super().__init__(self.param_shape, (), validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = probs_to_logits(self._blank_(self.probs, sample_shape).uniform_(), is_binary=True)
        return (probs_to_logits(self.probs, is_binary=True) + noise) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        noise = value * self.temperature - self.logits
        return logsigmoid(noise) + logsigmoid(-noise) + _C.as_tensor(self.temperature).log()


class RelaxedBernoulli(Relaxed):
    """Values in (0, 1) that tend to Bernoulli draws as the temperature falls to 0."""

    arg_constraints: ClassVar[Any] = Odds.arg_constraints
    support = constraints.unit_interval

    def __init__(
        self,
        temperature: Value,
        probs: Value | None = None,
        logits: Value | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args)
