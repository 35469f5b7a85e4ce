"""The Kullback-Leibler divergence, by a table of rules for pairs of classes."""

from collections.abc import Callable
from typing import Any

from gotensor._C import Tensor
from gotensor.distributions.distribution import Distribution

__all__ = ["kl_divergence", "register_kl"]

_Rule = Callable[[Any, Any], Tensor]
_KL_REGISTRY: dict[tuple[type, type], _Rule] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Rule], _Rule]:
    """A decorator that makes `rule(p, q)` the divergence for two classes and their subclasses."""
    for kind in (type_p, type_q):
        if not isinstance(kind, type):
            raise TypeError(f"expected a class of distributions, got {kind!r}")

    def register(rule: _Rule) -> _Rule:
        _KL_REGISTRY[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean under p of log p - log q, by the rule for the nearest classes, p's first."""
    for ours in type(p).__mro__:
        for theirs in type(q).__mro__:
            if rule := _KL_REGISTRY.get((ours, theirs)):
                return rule(p, q)
    raise NotImplementedError(
        f"no KL divergence is registered from {type(p).__name__} to {type(q).__name__}"
    )
