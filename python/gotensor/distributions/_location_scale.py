"""Distributions that are a fixed one, stretched by `scale` and moved by `loc`."""

from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.utils import Value, broadcast_all


class LocationScale(Distribution):
    """The fixed one has its mode at 0."""

    arg_constraints: ClassVar[Any] = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True

    def __init__(self, loc: Value, scale: Value, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)

    @property
    def mode(self) -> Tensor:
        return self.loc

    def _standardised_(self, value: Tensor) -> Tensor:
        self._admit_(value)
        return (value - self.loc) / self.scale
