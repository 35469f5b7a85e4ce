"""Holding a weight's greatest singular value at one."""

from typing import Any, TypeVar

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules.conv import _ConvTransposeNd
from gotensor.nn.modules.module import Module
from gotensor.nn.utils._computed import ComputedWeight

__all__ = ["remove_spectral_norm", "spectral_norm"]

_M = TypeVar("_M", bound=Module)


class _PowerIteration:
    """What this hook shares with the parametrization of the same name."""

    dim: int
    eps: float

    def _matrix_(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).reshape(weight.size(self.dim), -1)

    def _unit_(self, vector: Tensor) -> Tensor:
        return F.normalize(vector, dim=0, eps=self.eps)

    def _divided_(self, weight: Tensor, u: Tensor, v: Tensor) -> Tensor:
        # Copies, since a second call updates the vectors before this one's backward reads them.
        return weight / u.clone().dot(self._matrix_(weight).mv(v.clone()))


class SpectralNorm(_PowerIteration, ComputedWeight):
    """Computes a weight from NAME_orig and estimates of its first singular vectors."""

    _suffixes_ = ("_orig", "_u", "_v")

    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        self.name = name
        self.n_power_iterations = n_power_iterations
        self.dim = dim
        self.eps = eps

    @staticmethod
    def apply(
        module: Module, name: str, n_power_iterations: int, dim: int, eps: float
    ) -> "SpectralNorm":
        """Does what spectral_norm does, and returns the hook."""
        hook = SpectralNorm(name, n_power_iterations, dim, eps)
        weight = hook._original_(module)
        sizes = hook._matrix_(weight).shape
        hook._attach_(module)
        module._register_state_dict_hook(SpectralNormStateDictHook(hook))
        module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
        module.register_parameter(f"{name}_orig", weight)
        for suffix, size in zip(("_u", "_v"), sizes, strict=True):
            module.register_buffer(name + suffix, hook._unit_(weight.new_empty(size).normal_()))
        # Until the first call it shares the original's memory, so initialisers still reach that.
        setattr(module, name, weight.data)
        return hook

    def compute_weight(self, module: Module, do_power_iteration: bool = False) -> Tensor:
        weight, u, v = self._sources_(module)
        if do_power_iteration:
            with gotensor.no_grad():
                matrix = self._matrix_(weight)
                for _ in range(self.n_power_iterations):
                    v.copy_(self._unit_(matrix.t().mv(u)))
                    u.copy_(self._unit_(matrix.mv(v)))
        return self._divided_(weight, u, v)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, do_power_iteration=module.training))


class SpectralNormStateDictHook:
    """Notes in a state dict's metadata that it holds NAME_v, and not the weight itself."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, module: Module, state: Any, prefix: str, metadata: dict[str, Any]) -> None:
        metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = 1


class SpectralNormLoadStateDictPreHook:
    """Reads a state dict from before PyTorch 1.0, which holds the weight in place of NAME_v."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    def __call__(self, state: dict[str, Tensor], prefix: str, *others: object) -> None:
        key = prefix + self.fn.name
        if f"{key}_v" in state or not {key, f"{key}_orig", f"{key}_u"} <= state.keys():
            return
        original, u = state[f"{key}_orig"].detach(), state[f"{key}_u"]
        # The least v for which u @ matrix @ v is what the weight was divided by.
        sigma, matrix = (original / state.pop(key).detach()).mean(), self.fn._matrix_(original)
        v = gotensor.linalg.pinv(matrix).mv(u)
        state[f"{key}_v"] = v * (sigma / u.dot(matrix.mv(v)))


def spectral_norm(
    module: _M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _M:
    """Divides a parameter by its greatest singular value on each call of module.

    Each call in training refines the estimate. dim is that of the outputs, and gives the rows.
    """
    if n_power_iterations < 1:
        raise ValueError(
            f"spectral_norm: n_power_iterations must be positive, got {n_power_iterations}"
        )
    if dim is None:
        dim = 1 if isinstance(module, _ConvTransposeNd) else 0
    SpectralNorm.apply(module, name, n_power_iterations, dim, eps)
    return module


def remove_spectral_norm(module: _M, name: str = "weight") -> _M:
    """Turns the weight back into a parameter, with its normalised value."""
    SpectralNorm._detach_(module, name)
    for table in (module._state_dict_hooks, module._load_state_dict_pre_hooks):
        for key, entry in list(table.items()):
            hook: Any = getattr(entry, "hook", entry)
            is_ours = isinstance(hook, SpectralNormStateDictHook | SpectralNormLoadStateDictPreHook)
            if is_ours and hook.fn.name == name:
                del table[key]
    return module
