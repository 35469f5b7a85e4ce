"""The logistic normal distribution."""

from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._vector_transforms import StickBreakingTransform
from gotensor.distributions.normal import Normal
from gotensor.distributions.transformed_distribution import TransformedDistribution
from gotensor.distributions.utils import Value

__all__ = ["LogisticNormal"]


class LogisticNormal(TransformedDistribution):
    """A normal vector, taken onto the simplex by StickBreakingTransform."""

    arg_constraints: ClassVar[Any] = Normal.arg_constraints
    support = constraints.simplex
    has_rsample = True

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        base = Normal(loc, scale, validate_args)
        super().__init__(
            base.expand(base.batch_shape or (1,)), StickBreakingTransform(), validate_args
        )

    @property
    def loc(self) -> Tensor:
        return self.base_dist.base_dist.loc

    @property
    def scale(self) -> Tensor:
        return self.base_dist.base_dist.scale
