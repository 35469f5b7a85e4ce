"""The chi-squared distribution."""

from typing import Any, ClassVar, Self

from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions.gamma import Gamma
from gotensor.distributions.utils import Shape, Value

__all__ = ["Chi2"]


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal draws."""

    arg_constraints: ClassVar[Any] = {"df": constraints.positive}

    def __init__(self, df: Value, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        return 2 * self.concentration

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        new = super().expand(batch_shape, _instance)
        new.concentration, new.rate = (
            self.concentration.expand(batch_shape),
            self.rate.expand(batch_shape),
        )
        return new
