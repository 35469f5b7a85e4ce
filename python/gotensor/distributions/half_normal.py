"""The half-normal distribution."""

import math

from gotensor._C import Tensor
from gotensor.distributions._folded import Folded
from gotensor.distributions._scalar_transforms import AbsTransform
from gotensor.distributions.normal import Normal
from gotensor.distributions.utils import Value

__all__ = ["HalfNormal"]


class HalfNormal(Folded):
    """The absolute value of a draw from Normal(0, scale)."""

    def __init__(self, scale: Value, validate_args: bool | None = None) -> None:
        super().__init__(Normal(0, scale, False), AbsTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return math.sqrt(2 / math.pi) * self.scale

    @property
    def variance(self) -> Tensor:
        return (1 - 2 / math.pi) * self.scale.square()
