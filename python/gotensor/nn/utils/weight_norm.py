"""Learning a weight's length and its direction separately."""

from typing import TypeVar

from gotensor._C import Tensor, _weight_norm_slices, promote_types
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter
from gotensor.nn.utils._computed import ComputedWeight

__all__ = ["remove_weight_norm", "weight_norm"]

_M = TypeVar("_M", bound=Module)


def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0) -> Tensor:
    """The norm of each slice of `dim`, shaped to broadcast against `v`. With -1, the whole norm."""
    if dim == -1:
        return v.norm(pow)
    shape = [1] * v.dim()
    shape[dim] = v.size(dim)
    return v.movedim(dim, 0).reshape(shape[dim], -1).norm(pow, 1).view(shape)


def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    # There PyTorch has one node, whose gradients use any data that has replaced v's or g's.
    if v.dim() > 1 and dim in (0, v.dim() - 1) and v.is_floating_point() and v.element_size() > 2:
        return _weight_norm_slices(v, g, [each for each in range(v.dim()) if each != dim])[0]
    # The norm of half-precision numbers may be beyond their range.
    wide = v.float() if v.element_size() == 2 else v
    weight = wide * (g / norm_except_dim(wide, 2, dim))
    return weight if wide is v else weight.to(promote_types(v.dtype, g.dtype))


class WeightNorm(ComputedWeight):
    """Computes a weight from its lengths, NAME_g, and its directions, NAME_v."""

    _suffixes_ = ("_g", "_v")

    def __init__(self, name: str, dim: int | None) -> None:
        self.name = name
        self.dim = -1 if dim is None else dim

    @staticmethod
    def apply(module: Module, name: str, dim: int | None) -> "WeightNorm":
        """Does what weight_norm does, and returns the hook."""
        hook = WeightNorm(name, dim)
        weight = hook._original_(module).detach()
        lengths = norm_except_dim(weight, 2, hook.dim)
        hook._attach_(module)
        module.register_parameter(f"{name}_g", Parameter(lengths))
        module.register_parameter(f"{name}_v", Parameter(weight))
        hook(module, ())
        return hook

    def compute_weight(self, module: Module) -> Tensor:
        lengths, directions = self._sources_(module)
        return _weight_norm(directions, lengths, self.dim)


def weight_norm(module: _M, name: str = "weight", dim: int | None = 0) -> _M:
    """Replaces a parameter with NAME_g and NAME_v, from which each call of module computes it.

    There is a length for each index of dim, or with None or -1 a single one.
    """
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: _M, name: str = "weight") -> _M:
    """Turns the weight back into a parameter, with its current value."""
    WeightNorm._detach_(module, name)
    return module
