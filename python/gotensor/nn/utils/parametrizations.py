"""Weight normalisation, spectral normalisation and orthogonality, as parametrizations."""

from functools import partial
from typing import Any, TypeVar

import gotensor
from gotensor._C import Tensor
from gotensor.nn.modules.conv import _ConvTransposeNd
from gotensor.nn.modules.module import Module
from gotensor.nn.utils._orthogonal import MAPS, _Orthogonal
from gotensor.nn.utils.parametrize import register_parametrization
from gotensor.nn.utils.spectral_norm import _PowerIteration
from gotensor.nn.utils.weight_norm import _weight_norm, norm_except_dim

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

_M = TypeVar("_M", bound=Module)

_FIRST_ITERATIONS = 15


class _WeightNorm(Module):
    def __init__(self, dim: int | None) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, lengths: Tensor, directions: Tensor) -> Tensor:
        return _weight_norm(directions, lengths, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return norm_except_dim(weight, 2, self.dim), weight


def _rename_older_keys(name: str, state: dict[str, Any], prefix: str, *others: Any) -> None:
    """Reads what a module under nn.utils.weight_norm saved."""
    for number, suffix in enumerate(("_g", "_v")):
        if (key := prefix + name + suffix) in state:
            state[f"{prefix}parametrizations.{name}.original{number}"] = state.pop(key)


def weight_norm(module: _M, name: str = "weight", dim: int | None = 0) -> _M:
    """Learns a weight as directions and lengths: one for each index of dim, or with None one."""
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(partial(_rename_older_keys, name))
    return module


class _SpectralNorm(_PowerIteration, Module):
    def __init__(self, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__()
        self.n_power_iterations = n_power_iterations
        self.dim = dim
        self.eps = eps
        matrix = self._matrix_(weight)
        if weight.dim() > 1:
            for name, size in zip(("_u", "_v"), matrix.shape, strict=True):
                self.register_buffer(name, self._unit_(matrix.new_empty(size).normal_()))
            self.__refine(matrix, _FIRST_ITERATIONS)

    @gotensor.no_grad()
    def __refine(self, matrix: Tensor, iterations: int) -> None:
        for _ in range(iterations):
            self._u.copy_(self._unit_(matrix.mv(self._v)))
            self._v.copy_(self._unit_(matrix.t().mv(self._u)))

    def forward(self, weight: Tensor) -> Tensor:
        if weight.dim() == 1:
            return self._unit_(weight)
        self.__refine(self._matrix_(weight), self.n_power_iterations if self.training else 0)
        return self._divided_(weight, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: _M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _M:
    """Divides a weight by its greatest singular value, which each read in training refines."""
    if not isinstance(weight := getattr(module, name, None), Tensor):
        raise ValueError(f"spectral_norm: {module._get_name()} has no tensor {name!r}")
    if n_power_iterations < 1:
        raise ValueError(f"n_power_iterations must be positive, got {n_power_iterations}")
    if dim is None:
        dim = 1 if isinstance(module, _ConvTransposeNd) else 0
    norm = _SpectralNorm(weight, n_power_iterations, dim, eps)
    return register_parametrization(module, name, norm)


def orthogonal(
    module: _M,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> _M:
    """Keeps a matrix's columns orthonormal, or its rows if it is wide.

    orthogonal_map is "matrix_exp", "cayley" or "householder". With use_trivialization the map is
    taken relative to a stored matrix, which lets the weight start from, and be assigned, any value.
    """
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor) or weight.dim() < 2:
        raise ValueError(f"orthogonal: {module._get_name()} has no matrix {name!r}")
    if orthogonal_map is None:
        square = weight.size(-2) == weight.size(-1)
        orthogonal_map = "matrix_exp" if square or weight.is_complex() else "householder"
    if orthogonal_map not in MAPS or (orthogonal_map == "householder" and weight.is_complex()):
        raise ValueError(f"orthogonal: there is no map {orthogonal_map!r} for {weight.dtype}")
    mapping = _Orthogonal(weight, orthogonal_map, use_trivialization)
    return register_parametrization(module, name, mapping, unsafe=True)
