"""The half-Cauchy distribution."""

import math

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions._folded import Folded
from gotensor.distributions._scalar_transforms import AbsTransform
from gotensor.distributions.cauchy import Cauchy
from gotensor.distributions.utils import Value

__all__ = ["HalfCauchy"]


class HalfCauchy(Folded):
    """The absolute value of a draw from Cauchy(0, scale)."""

    def __init__(self, scale: Value, validate_args: bool | None = None) -> None:
        super().__init__(Cauchy(0, scale, False), AbsTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return _C.full_like(self.scale, math.inf)

    @property
    def variance(self) -> Tensor:
        return self.mean
