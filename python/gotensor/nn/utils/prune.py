"""Holding some of a parameter's elements at zero.

A pruned parameter NAME becomes NAME_orig, which each call of the module multiplies by the buffer
NAME_mask. Pruning it again chooses among what is left. An `amount` is a count if it is an integer,
and otherwise a fraction.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import gotensor
from gotensor._C import Tensor
from gotensor.nn.modules.module import Module

__all__ = [
    "BasePruningMethod",
    "CustomFromMask",
    "Identity",
    "L1Unstructured",
    "LnStructured",
    "PruningContainer",
    "RandomStructured",
    "RandomUnstructured",
    "custom_from_mask",
    "global_unstructured",
    "identity",
    "is_pruned",
    "l1_unstructured",
    "ln_structured",
    "random_structured",
    "random_unstructured",
    "remove",
]

_M = TypeVar("_M", bound=Module)


class BasePruningMethod(ABC):
    """A way to choose a mask, and the forward pre-hook that applies it.

    PRUNING_TYPE says what compute_mask gets of a tensor that is pruned already: the remaining
    elements ("unstructured"), the remaining slices of `dim` ("structured"), or all ("global").
    """

    PRUNING_TYPE: str
    _tensor_name: str
    dim: int

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Returns default_mask with more zeros, given the scores t."""

    def apply_mask(self, module: Module) -> Tensor:
        """Returns the pruned tensor."""
        original: Tensor = getattr(module, f"{self._tensor_name}_orig")
        return original * getattr(module, f"{self._tensor_name}_mask").to(original.dtype)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @classmethod
    def apply(
        cls,
        module: Module,
        name: str,
        *args: Any,
        importance_scores: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        """Prunes a parameter, scored by default by its values. Other arguments go to the class."""
        method: BasePruningMethod = cls(*args, **kwargs)
        method._tensor_name = name
        tensor = getattr(module, name)
        scores = _scores(tensor, importance_scores)
        if (key := _hook_key(module, name)) is None:
            if name not in module._parameters:
                raise TypeError(f"prune: {module._get_name()}.{name} isn't a parameter")
            mask = method.compute_mask(scores, gotensor.ones_like(tensor))
            module.register_parameter(f"{name}_orig", tensor)
            delattr(module, name)
        else:
            mask = _narrowed(method, scores, getattr(module, f"{name}_mask"))
            earlier: Any = module._forward_pre_hooks.pop(key)
            if not isinstance(earlier, PruningContainer):
                earlier = PruningContainer(earlier)
            earlier.add_pruning_method(method)
            method = earlier
        module.register_forward_pre_hook(method)
        module.register_buffer(f"{name}_mask", mask)
        method(module, ())
        return method

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """Returns a pruned copy of a tensor."""
        mask = gotensor.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores(t, importance_scores), mask)

    def remove(self, module: Module) -> None:
        """Puts the parameter back, with the pruned values. The hook stays."""
        name = self._tensor_name
        original = getattr(module, f"{name}_orig")
        original.data = self.apply_mask(module)
        for suffix in ("", "_orig", "_mask"):
            delattr(module, name + suffix)
        module.register_parameter(name, original)


class PruningContainer(BasePruningMethod):
    """The hook of a tensor that was pruned several times. It lists the methods in their order."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        if args:
            self._tensor_name = args[0]._tensor_name
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        """Adds a method of the same tensor at the end."""
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"prune: expected a pruning method, got {type(method).__name__}")
        if method._tensor_name != self._tensor_name:
            raise ValueError(f"prune: a method of {method._tensor_name}, not {self._tensor_name}")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """The last method's zeros, among what default_mask leaves."""
        return _narrowed(self[-1], t, default_mask)


def _hook_key(module: Module, name: str) -> int | None:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, BasePruningMethod) and hook._tensor_name == name:
            return key
    return None


def _scores(tensor: Tensor, given: Tensor | None) -> Tensor:
    if given is not None and given.shape != tensor.shape:
        raise AssertionError(f"prune: scores of {given.shape} for a tensor of {tensor.shape}")
    return tensor if given is None else given


def _narrowed(method: BasePruningMethod, scores: Tensor, mask: Tensor) -> Tensor:
    """Returns a mask with the zeros that the method adds among what it leaves."""
    left: Any = ...
    if method.PRUNING_TYPE == "unstructured":
        left = mask == 1
    elif method.PRUNING_TYPE == "structured":
        left = (slice(None),) * (method.dim % mask.dim()) + (_slices(mask, method.dim).any(1),)
    elif method.PRUNING_TYPE != "global":
        raise ValueError(f"prune: unknown PRUNING_TYPE {method.PRUNING_TYPE!r}")
    mask = mask.to(scores.dtype, copy=True)
    mask[left] = method.compute_mask(scores[left], mask[left]).to(mask.dtype)
    return mask


def _slices(tensor: Tensor, dim: int) -> Tensor:
    if tensor.dim() < 2:
        raise ValueError(f"structured pruning needs two or more dimensions, got {tensor.shape}")
    return tensor.detach().movedim(dim, 0).flatten(1)


def _count(amount: Any, size: int) -> int:
    if not isinstance(amount, Real):
        raise TypeError(f"prune: amount is a count or a fraction, got {amount!r}")
    limit = size if isinstance(amount, Integral) else 1
    if not 0 <= float(amount) <= limit:
        raise ValueError(f"prune: amount must be from 0 to {limit}, got {amount}")
    return int(amount) if isinstance(amount, Integral) else round(float(amount) * size)


def _without_least(mask: Tensor, scores: Tensor, count: int, dim: int | None = None) -> Tensor:
    """Zeroes the slices of dim, or else the elements, that have the least scores."""
    least = scores.flatten().topk(count, largest=False).indices
    if dim is None:
        return mask.flatten().index_fill(0, least, 0).view(mask.shape)
    return mask.index_fill(dim, least.to(mask.device), 0)


class Identity(BasePruningMethod):
    """Prunes nothing."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class L1Unstructured(BasePruningMethod):
    """Prunes the elements of least magnitude."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = amount

    @classmethod
    def apply(  # type: ignore[override]
        cls, module: Module, name: str, amount: float, importance_scores: Tensor | None = None
    ) -> Any:
        return super().apply(module, name, amount=amount, importance_scores=importance_scores)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return _without_least(default_mask, t.detach().abs(), _count(self.amount, t.numel()))


class RandomUnstructured(BasePruningMethod):
    """Prunes elements at random."""

    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = amount

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if not (count := _count(self.amount, t.numel())):
            return default_mask
        return _without_least(default_mask, -gotensor.rand_like(t), count)


class LnStructured(BasePruningMethod):
    """Prunes the slices of dim that have the least n-norm."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: Any, dim: int = -1) -> None:
        self.amount, self.n, self.dim = amount, n, dim

    @classmethod
    def apply(  # type: ignore[override]
        cls,
        module: Module,
        name: str,
        amount: float,
        n: Any,
        dim: int,
        importance_scores: Tensor | None = None,
    ) -> Any:
        options = {"amount": amount, "n": n, "dim": dim}
        return super().apply(module, name, importance_scores=importance_scores, **options)

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        norms = _slices(t, self.dim).norm(self.n, 1)
        return _without_least(default_mask, norms, _count(self.amount, len(norms)), self.dim)


class RandomStructured(BasePruningMethod):
    """Prunes slices of dim at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        self.amount, self.dim = amount, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        size = len(_slices(t, self.dim))
        if not (count := _count(self.amount, size)):
            return default_mask
        return _without_least(default_mask, gotensor.rand(size), count, self.dim)


class CustomFromMask(BasePruningMethod):
    """Prunes where a mask is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != t.shape:
            raise AssertionError(f"prune: a mask of {self.mask.shape} for a tensor of {t.shape}")
        return default_mask * self.mask.to(default_mask.dtype)


def identity(module: _M, name: str) -> _M:
    """Gives a parameter a mask of ones."""
    Identity.apply(module, name)
    return module


def l1_unstructured(
    module: _M, name: str, amount: float, importance_scores: Tensor | None = None
) -> _M:
    """Prunes the elements of least magnitude."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_unstructured(module: _M, name: str, amount: float) -> _M:
    """Prunes elements at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def ln_structured(
    module: _M, name: str, amount: float, n: Any, dim: int, importance_scores: Tensor | None = None
) -> _M:
    """Prunes the slices of dim that have the least n-norm."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def random_structured(module: _M, name: str, amount: float, dim: int) -> _M:
    """Prunes slices of dim at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def custom_from_mask(module: _M, name: str, mask: Tensor) -> _M:
    """Prunes where a mask is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prunes several parameters, each given as a module and a name, as if they were one."""
    method = pruning_method(**kwargs)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global_unstructured can't use a {method.PRUNING_TYPE} method")
    places, scores, masks = list(parameters), [], []
    for module, name in places:
        tensor = getattr(module, name)
        scores.append(_scores(tensor, (importance_scores or {}).get((module, name))).flatten())
        masks.append(getattr(module, f"{name}_mask", gotensor.ones_like(tensor)).flatten())
    mask = _narrowed(method, gotensor.cat(scores), gotensor.cat(masks))
    for (module, name), part in zip(places, mask.split(list(map(len, masks))), strict=True):
        custom_from_mask(module, name, part.view_as(getattr(module, name)))


def remove(module: _M, name: str) -> _M:
    """Turns a pruned tensor back into a parameter, which keeps the zeros."""
    if (key := _hook_key(module, name)) is None:
        raise ValueError(f"{module._get_name()}.{name} isn't pruned")
    method: Any = module._forward_pre_hooks.pop(key)
    method.remove(module)
    return module


def is_pruned(module: Module) -> bool:
    """Whether the module, or any inside it, has a pruned parameter."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
