"""The Weibull distribution."""

from typing import Any, ClassVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._base_transforms import Transform
from gotensor.distributions._scalar_transforms import AffineTransform, PowerTransform
from gotensor.distributions.exponential import Exponential
from gotensor.distributions.transformed_distribution import TransformedDistribution
from gotensor.distributions.utils import Value, broadcast_all

__all__ = ["Weibull"]

from gotensor.distributions.utils import euler_constant


class Weibull(TransformedDistribution):
    """scale * e ** (1 / concentration), for a standard exponential e."""

    arg_constraints: ClassVar[Any] = {
        "scale": constraints.positive,
        "concentration": constraints.positive,
    }
    support = constraints.positive

    def __init__(
        self, scale: Value, concentration: Value, validate_args: bool | None = None
    ) -> None:
        self.scale, self.concentration = broadcast_all(scale, concentration)
        steps: list[Transform] = [
            PowerTransform(1 / self.concentration),
            AffineTransform(0, self.scale),
        ]
        super().__init__(Exponential(_C.ones_like(self.scale), validate_args), steps, validate_args)

    def __moment(self, order: int) -> Tensor:
        return self.scale**order * (1 + order / self.concentration).lgamma().exp()

    @property
    def mean(self) -> Tensor:
        return self.__moment(1)

    @property
    def mode(self) -> Tensor:
        return self.scale * (1 - 1 / self.concentration) ** (1 / self.concentration)

    @property
    def variance(self) -> Tensor:
        return self.__moment(2) - self.mean.square()

    def entropy(self) -> Tensor:
        return (
            1
            + euler_constant * (1 - 1 / self.concentration)
            + (self.scale / self.concentration).log()
        )
