"""The log-normal distribution."""

from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._scalar_transforms import ExpTransform
from gotensor.distributions.normal import Normal
from gotensor.distributions.transformed_distribution import TransformedDistribution
from gotensor.distributions.utils import Value

__all__ = ["LogNormal"]


class LogNormal(TransformedDistribution):
    """The exponential of a draw from Normal(loc, scale)."""

    arg_constraints: ClassVar[Any] = Normal.arg_constraints
    support = constraints.positive
    has_rsample = True

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    @property
    def loc(self) -> Tensor:
        return self.base_dist.loc

    @property
    def scale(self) -> Tensor:
        return self.base_dist.scale

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale.square()).exp()

    @property
    def variance(self) -> Tensor:
        return self.mean.square() * self.scale.square().expm1()

    def entropy(self) -> Tensor:
        return self.loc + self.base_dist.entropy()
