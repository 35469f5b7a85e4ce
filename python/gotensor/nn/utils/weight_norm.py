"""Learning a weight's length and its direction separately."""

from typing import TypeVar

from gotensor._C import Tensor
from gotensor._internals import norm_except_dim
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter
from gotensor.nn.utils._computed import ComputedWeight

__all__ = ["remove_weight_norm", "weight_norm"]

_M = TypeVar("_M", bound=Module)


class WeightNorm(ComputedWeight):
    """Computes a weight from its lengths, NAME_g, and its directions, NAME_v."""

    _suffixes = ("_g", "_v")

    def __init__(self, name: str, dim: int | None) -> None:
        self.name = name
        self.dim = -1 if dim is None else dim

    def _lengths(self, weight: Tensor) -> Tensor:
        return norm_except_dim(weight, 2, self.dim)

    @staticmethod
    def apply(module: Module, name: str, dim: int | None) -> "WeightNorm":
        """Does what weight_norm does, and returns the hook."""
        hook = WeightNorm(name, dim)
        weight = hook.original(module).detach()
        lengths = hook._lengths(weight)
        hook.attach(module)
        module.register_parameter(f"{name}_g", Parameter(lengths))
        module.register_parameter(f"{name}_v", Parameter(weight))
        hook(module, ())
        return hook

    def compute_weight(self, module: Module) -> Tensor:
        lengths, directions = self._sources(module)
        return directions * (lengths / self._lengths(directions))


def weight_norm(module: _M, name: str = "weight", dim: int | None = 0) -> _M:
    """Replaces a parameter with NAME_g and NAME_v, from which each call of module computes it.

    There is a length for each index of dim, or with None or -1 a single one.
    """
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: _M, name: str = "weight") -> _M:
    """Turns the weight back into a parameter, with its current value."""
    WeightNorm.detach(module, name)
    return module
