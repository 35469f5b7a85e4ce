"""Parameters that are given either as `probs` or as `logits`."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.size import Size
from gotensor._tensor.typeinfo import finfo
from gotensor.distributions import constraints
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.utils import (
    Shape,
    Value,
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)
from gotensor.functional import broadcast_shapes


def exactly_one(**options: Any) -> tuple[str, Any]:
    """The name and the value of the only option that is not None."""
    given = [(name, value) for name, value in options.items() if value is not None]
    if len(given) != 1:
        raise ValueError(f"give exactly one of {', '.join(options)}: got {len(given)}")
    return given[0]


class Odds(Distribution):
    """Stores the one that was given, and works out the other when it is first read."""

    arg_constraints: ClassVar[Any] = {
        "probs": constraints.unit_interval,
        "logits": constraints.real,
    }
    _is_binary_ = True

    def _set_odds_(self, probs: Any, logits: Any, *others: Value) -> Sequence[Tensor]:
        """Store the odds, and return the other parameters, all broadcast together."""
        self._given, value = exactly_one(probs=probs, logits=logits)
        value, *broadcast = broadcast_all(value, *others)
        setattr(self, self._given, value)
        return broadcast

    @property
    def _param(self) -> Tensor:
        return getattr(self, self._given)

    @property
    def param_shape(self) -> Size:
        return self._param.shape

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits, self._is_binary_)

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs, self._is_binary_)


class Weights(Odds):
    """The odds of several classes, along the last dimension. They are normalised."""

    arg_constraints: ClassVar[Any] = {
        "probs": constraints.simplex,
        "logits": constraints.real_vector,
    }
    _is_binary_ = False

    def _set_weights_(self, probs: Tensor | None, logits: Tensor | None) -> None:
        self._given, value = exactly_one(probs=probs, logits=logits)
        if value.dim() == 0:
            raise ValueError(f"{self._given} needs a dimension for the classes")
        if logits is None:
            self.probs = value / value.sum(-1, keepdim=True)
        else:
            self.logits = value - value.logsumexp(-1, keepdim=True)
        self._num_events = value.shape[-1]

    def _draw_classes_(self, sample_shape: Shape) -> Tensor:
        rows = self.probs.reshape(-1, self._num_events)
        draws = _C.multinomial(rows, math.prod(sample_shape), True)
        return draws.t().reshape((*sample_shape, *self._batch_shape))

    def _log_prob_of_(self, classes: Tensor) -> Tensor:
        shape = broadcast_shapes(classes.shape, self._batch_shape)
        index = classes.long().expand(shape).unsqueeze(-1)
        return self.logits.expand((*shape, self._num_events)).gather(-1, index).squeeze(-1)

    def _class_entropy_(self) -> Tensor:
        finite = self.logits.clamp(min=finfo(self.logits.dtype).min)
        return -(self.probs * finite).sum(-1)
