"""The built-in rules for the KL divergence."""

import math
from collections.abc import Callable
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions._covariance import Gaussian, whitened
from gotensor.distributions.bernoulli import Bernoulli
from gotensor.distributions.beta import Beta
from gotensor.distributions.binomial import Binomial
from gotensor.distributions.categorical import Categorical
from gotensor.distributions.cauchy import Cauchy
from gotensor.distributions.continuous_bernoulli import ContinuousBernoulli
from gotensor.distributions.dirichlet import Dirichlet
from gotensor.distributions.exp_family import ExponentialFamily
from gotensor.distributions.exponential import Exponential
from gotensor.distributions.gamma import Gamma
from gotensor.distributions.geometric import Geometric
from gotensor.distributions.gumbel import Gumbel
from gotensor.distributions.half_normal import HalfNormal
from gotensor.distributions.independent import Independent
from gotensor.distributions.kl import kl_divergence, register_kl
from gotensor.distributions.laplace import Laplace
from gotensor.distributions.normal import Normal
from gotensor.distributions.one_hot_categorical import OneHotCategorical
from gotensor.distributions.pareto import Pareto
from gotensor.distributions.poisson import Poisson
from gotensor.distributions.transformed_distribution import TransformedDistribution
from gotensor.distributions.uniform import Uniform
from gotensor.distributions.utils import Value, _sum_rightmost
from gotensor.functional import broadcast_shapes
from gotensor.nn.functional import (
    logsigmoid,
)


def _require_alike(p: Any, q: Any, *names: str) -> None:
    for name in names:
        if getattr(p, name) != getattr(q, name):
            raise NotImplementedError(
                f"this KL divergence needs distributions with the same {name}"
            )


def _weighted_gap(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """p * log(p / q), with its limits where either is 0."""
    finite = p * log_ratio.masked_fill((p == 0) | (q == 0), 0)
    return finite.masked_fill((q == 0) & (p != 0), math.inf)


@register_kl(Bernoulli, Bernoulli)
def _bernoulli(p: Any, q: Any) -> Tensor:
    ones = _weighted_gap(p.probs, q.probs, logsigmoid(p.logits) - logsigmoid(q.logits))
    return ones + _weighted_gap(
        1 - p.probs, 1 - q.probs, logsigmoid(-p.logits) - logsigmoid(-q.logits)
    )


@register_kl(Binomial, Binomial)
def _binomial(p: Any, q: Any) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError(
            "the KL divergence to a Binomial of more trials has no closed form"
        )
    return _C.where(p.total_count > q.total_count, math.inf, p.total_count * _bernoulli(p, q))


@register_kl(Geometric, Geometric)
def _geometric(p: Any, q: Any) -> Tensor:
    return _bernoulli(p, q) / p.probs


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical(p: Any, q: Any) -> Tensor:
    return _weighted_gap(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Poisson, Poisson)
def _poisson(p: Any, q: Any) -> Tensor:
    return q.rate - p.rate + p.rate * (p.rate.log() - q.rate.log())


@register_kl(Bernoulli, Poisson)
def _bernoulli_poisson(p: Any, q: Any) -> Tensor:
    return q.rate - p.probs * q.rate.log() - p.entropy()


@register_kl(Normal, Normal)
def _normal(p: Any, q: Any) -> Tensor:
    ratio, shift = p.scale / q.scale, (p.loc - q.loc) / q.scale
    return (ratio.square() + shift.square() - 1) / 2 - ratio.log()


@register_kl(HalfNormal, HalfNormal)
def _half_normal(p: Any, q: Any) -> Tensor:
    return _normal(p.base_dist, q.base_dist)


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Any, q: Any) -> Tensor:
    return (
        ((p.loc - q.loc).square() + (p.scale - q.scale).square()) / (4 * p.scale * q.scale)
    ).log1p()


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Any, q: Any) -> Tensor:
    return (
        q._log_beta_ - p._log_beta_ + ((p.concentration - q.concentration) * p._mean_log_).sum(-1)
    )


@register_kl(Beta, Beta)
def _beta(p: Any, q: Any) -> Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)


@register_kl(Gaussian, Gaussian)
def _gaussian(p: Any, q: Any) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(
            f"the vectors have different sizes: {p.event_shape[0]} and {q.event_shape[0]}"
        )
    trace = whitened(q._unbroadcasted_scale_tril, p._unbroadcasted_scale_tril)
    return (q._log_det_ - p._log_det_ + trace + q._distance_(p.loc - q.loc) - p.event_shape[0]) / 2


@register_kl(Independent, Independent)
def _independent(p: Any, q: Any) -> Tensor:
    _require_alike(p, q, "reinterpreted_batch_ndims")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: Any, q: Any) -> Tensor:
    _require_alike(p, q, "transforms", "event_shape")
    return kl_divergence(p.base_dist, q.base_dist)


@register_kl(ExponentialFamily, ExponentialFamily)
def _exponential_family(p: Any, q: Any) -> Tensor:
    _require_alike(p, q, "__class__")
    return q._log_normalizer(*q._natural_params) - p._tangent_(q._natural_params)


# The remaining pairs are of numbers. Each is a cross-entropy, less p's entropy, and the
# cross-entropy with q needs only p's means of the few functions that make up log q.


def _ends(d: Any) -> tuple[Value, Value]:
    return getattr(d.support, "lower_bound", -math.inf), getattr(d.support, "upper_bound", math.inf)


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (_C.xlogy(high, high) - _C.xlogy(low, low)) / (high - low) - 1


def _mean_log(p: Any) -> Tensor:
    if isinstance(p, Gamma):
        return p.concentration.digamma() - p.rate.log()
    if isinstance(p, Exponential):
        return _mean_log(Gamma(1, p.rate, False))
    if isinstance(p, Beta):
        return p._dirichlet._mean_log_[..., 0]
    if isinstance(p, Pareto):
        return p.scale.log() + 1 / p.alpha
    return _mean_log_between(p.low, p.high)


def _log_mean_decay(p: Any, length: Tensor) -> Tensor:
    """The logarithm of the mean of exp(-x / length)."""
    if isinstance(p, Normal):
        return (p.scale / length).square() / 2 - p.loc / length
    if isinstance(p, Gumbel):
        return (1 + p.scale / length).lgamma() - p.loc / length
    if isinstance(p, Uniform):
        width = (p.high - p.low) / length
        return (-(-width).expm1() / width).log() - p.low / length
    return -getattr(p, "concentration", 1) * (1 / (p.rate * length)).log1p()


def _against_normal(p: Any, q: Any) -> Tensor:
    return (
        p.variance / (2 * q.variance)
        + ((p.mean - q.loc) / q.scale).square() / 2
        + q.entropy()
        - 0.5
    )


def _against_gamma(p: Any, q: Any) -> Tensor:
    shape = q.concentration
    return q.rate * p.mean - (shape - 1) * _mean_log(p) + shape.lgamma() - shape * q.rate.log()


def _against_beta(p: Any, q: Any) -> Tensor:
    ones = (q.concentration1 - 1) * _mean_log(p)
    zeros = (q.concentration0 - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    return q._dirichlet._log_beta_ - ones - zeros


def _against_pareto(p: Any, q: Any) -> Tensor:
    return (q.alpha + 1) * _mean_log(p) - q.alpha * q.scale.log() - q.alpha.log()


def _against_gumbel(p: Any, q: Any) -> Tensor:
    decay = (q.loc / q.scale + _log_mean_decay(p, q.scale)).exp()
    return q.scale.log() + (p.mean - q.loc) / q.scale + decay


def _against_laplace(p: Any, q: Any) -> Tensor:
    z = (p.loc - q.loc).abs() / p.scale
    if isinstance(p, Normal):
        distance = z * (z / math.sqrt(2)).erf() + math.sqrt(2 / math.pi) * (-z.square() / 2).exp()
    else:
        distance = z + (-z).exp()
    return (2 * q.scale).log() + distance * p.scale / q.scale


def _by_cross_entropy(cross_entropy: Callable[[Any, Any], Tensor]) -> Callable[[Any, Any], Tensor]:
    def divergence(p: Any, q: Any) -> Tensor:
        finite = cross_entropy(p, q) - p.entropy()
        (low, high), (least, most) = _ends(p), _ends(q)
        outside = _C.as_tensor((low < least) | (high > most), device=finite.device)
        return finite.masked_fill(outside, math.inf)

    return divergence


def _infinite(p: Any, q: Any) -> Tensor:
    return p.mean.new_full(broadcast_shapes(p.batch_shape, q.batch_shape), math.inf)


_WHOLE_LINE = Gumbel, Laplace, Normal
_HALF_LINE = Exponential, Gamma, Pareto
_BOUNDED = Beta, ContinuousBernoulli, Uniform

# For each q: its cross-entropy, the kinds of p that it serves, and those that always overstep q.
_PAIRS: dict[type, tuple[Any, tuple[type, ...], tuple[type, ...]]] = {
    Normal: (_against_normal, (Gumbel, Laplace, *_HALF_LINE, *_BOUNDED), ()),
    Laplace: (_against_laplace, (Laplace, Normal), ()),
    Gumbel: (_against_gumbel, (Exponential, Gamma, Gumbel, Normal, Uniform), ()),
    Exponential: (lambda p, q: q.rate * p.mean - q.rate.log(), _HALF_LINE + _BOUNDED, _WHOLE_LINE),
    Gamma: (_against_gamma, (*_HALF_LINE, Beta, Uniform), _WHOLE_LINE),
    Pareto: (
        _against_pareto,
        (Pareto, Uniform),
        (*_WHOLE_LINE, Exponential, Gamma, Beta, ContinuousBernoulli),
    ),
    Uniform: (lambda p, q: q.entropy(), _BOUNDED, _WHOLE_LINE + _HALF_LINE),
    Beta: (_against_beta, (Uniform,), _WHOLE_LINE + _HALF_LINE),
    ContinuousBernoulli: (
        lambda p, q: q._log_area_ - q.logits * p.mean,
        _BOUNDED,
        _WHOLE_LINE + _HALF_LINE,
    ),
    Bernoulli: (None, (), (Poisson,)),
    Binomial: (None, (), (Poisson,)),
}
for _q, (_cross_entropy, _served, _overstepping) in _PAIRS.items():
    for _p in _served:
        register_kl(_p, _q)(_by_cross_entropy(_cross_entropy))
    for _p in _overstepping:
        register_kl(_p, _q)(_infinite)
