"""Transforms that work on each element alone."""

import math
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.distributions import constraints
from gotensor.distributions._base_transforms import Transform
from gotensor.distributions.utils import (
    Shape,
    Value,
    _sum_rightmost,
    broadcast_all,
)
from gotensor.functional import broadcast_shapes
from gotensor.nn.functional import (
    logsigmoid,
    softplus,
)


class _Fixed(Transform):
    """A transform with no parameters, which equals any other of its class."""

    def _settings_(self) -> list[Any] | None:
        return [] if type(self).__init__ is Transform.__init__ else None


class _Rising(_Fixed):
    domain = constraints.real
    bijective = True
    sign: Any = 1


def _open_sigmoid(x: Tensor) -> Tensor:
    return _open_unit(x.sigmoid())


def _open_unit(p: Tensor) -> Tensor:
    limits = finfo(p.dtype)
    return p.clamp(limits.tiny, 1 - limits.eps)


class ExpTransform(_Rising):
    """y = exp(x)."""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SigmoidTransform(_Rising):
    """y = 1 / (1 + exp(-x)), kept off 0 and 1."""

    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return _open_sigmoid(x)

    def _inverse(self, y: Tensor) -> Tensor:
        inside = _open_unit(y)
        return inside.log() - (-inside).log1p()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x) + logsigmoid(-x)


class SoftplusTransform(_Rising):
    """y = log(1 + exp(x))."""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x)


class TanhTransform(_Rising):
    """y = tanh(x). Its result soon rounds to 1 or -1, so use it with `cache_size=1`."""

    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return math.log(4) + logsigmoid(2 * x) + logsigmoid(-2 * x)


class AbsTransform(_Fixed):
    """y = |x|."""

    domain = constraints.real
    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Broadcasting(Transform):
    """A bijection whose settings broadcast with its argument."""

    bijective = True

    def forward_shape(self, shape: Shape) -> Shape:
        shapes = (x.shape for x in self._settings_() or () if isinstance(x, Tensor))
        return broadcast_shapes(shape, *shapes)

    inverse_shape = forward_shape


class PowerTransform(_Broadcasting):
    """y = x ** exponent."""

    domain = codomain = constraints.positive

    def __init__(self, exponent: Value, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    def _settings_(self) -> list[Any]:
        return [self.exponent]

    @property
    def sign(self) -> Tensor:
        return self.exponent.sign()

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** self.exponent.reciprocal()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y / x * self.exponent).abs().log()


class AffineTransform(_Broadcasting):
    """y = loc + scale * x, where the last `event_dim` dimensions make one value."""

    def __init__(self, loc: Value, scale: Value, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale
        real = constraints.real
        self.domain = self.codomain = (
            constraints.independent(real, event_dim) if event_dim else real
        )

    def _settings_(self) -> list[Any]:
        return [self.loc, self.scale]

    @property
    def sign(self) -> Any:
        if isinstance(self.scale, Tensor):
            return self.scale.sign()
        return int(self.scale > 0) - int(self.scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return self.scale * x + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        if isinstance(self.scale, Tensor):
            terms = self.scale.abs().log().expand(broadcast_shapes(x.shape, self.scale.shape))
        else:
            terms = _C.full_like(x, math.log(abs(self.scale)))
        return _sum_rightmost(terms, self.event_dim)


class CumulativeDistributionTransform(Transform):
    """y = distribution.cdf(x)."""

    codomain = constraints.unit_interval
    bijective = True
    sign: Any = 1

    def __init__(self, distribution: Any, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution, self.domain = distribution, distribution.support

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)
