"""The chi-squared distribution."""

from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions.gamma import Gamma
from gotensor.distributions.utils import Value

__all__ = ["Chi2"]


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal draws."""

    arg_constraints: ClassVar[Any] = {"df": constraints.positive}

    def __init__(self, df: Value, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        return 2 * self.concentration
