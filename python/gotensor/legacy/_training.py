"""The old ways of modules, losses, optimizers and loaders."""

from typing import Any

from gotensor import _C, nn, optim
from gotensor._C import Tensor
from gotensor.legacy._rules import Function, renamed, rule
from gotensor.nn import functional
from gotensor.nn.modules import _state
from gotensor.nn.modules._loss_base import _Loss
from gotensor.utils.data._utils.passes import Pass


@rule((nn.Module, optim.Optimizer), "zero_grad")
def _zero_grad(modern: Function, self: Any, set_to_none: bool = False) -> None:
    modern(self, set_to_none)


_OPTIMIZERS = [cls for cls in vars(optim).values() if isinstance(cls, type)]


@rule(tuple({base for cls in _OPTIMIZERS for base in cls.__mro__ if "step" in vars(base)}), "step")
def _step(modern: Function, self: optim.Optimizer, *args: Any, **kwargs: Any) -> Any:
    # Steps wrote through `.data`, so a graph from before one could still run backward after it.
    versions = [(p, p._version) for group in self.param_groups for p in group["params"]]
    loss = modern(self, *args, **kwargs)
    for parameter, version in versions:
        _C._set_version(parameter, version)
    return loss


@rule(nn.Module, "cuda")
def _cuda(modern: Function, self: nn.Module, *args: Any, **kwargs: Any) -> Any:
    return modern(self, *args, **renamed(kwargs, "device_id", "device"))


@rule(nn.Module, "train")
def _train(modern: Function, self: nn.Module, mode: Any = True) -> Any:
    return modern(self, bool(mode) if isinstance(mode, int) else mode)


@rule(nn.Module, "add_module")
def _add_module(modern: Function, self: nn.Module, name: str, module: Any) -> None:
    if isinstance(name, str) and "." in name and isinstance(module, nn.Module):
        self._modules[name] = module
    else:
        modern(self, name, module)


@rule(_state, "stray_keys", own_calls=True)
def _stray_keys(modern: Function, module: nn.Module, state: Any, prefix: str, own: Any) -> Any:
    dotted = tuple(f"{prefix}{name}." for name in module._modules if "." in name)
    return [key for key in modern(module, state, prefix, own) if not key.startswith(dotted)]


@rule(_Loss, "__setattr__")
def _set_option(modern: Function, self: _Loss, name: str, value: Any) -> None:
    modern(self, name, value)
    is_builtin = type(self).__module__.startswith("gotensor.")
    if name == "size_average" and is_builtin and self.reduction != "none":
        self.reduction = "mean" if value else "sum"


def _sizes_above_one(tensor: Tensor) -> list[int]:
    return [size for size in tensor.shape if size != 1]


@rule(functional, "l1_loss mse_loss smooth_l1_loss kl_div soft_margin_loss", own_calls=True)
@rule(functional, "poisson_nll_loss hinge_embedding_loss", own_calls=True)
@rule(functional, "binary_cross_entropy_with_logits", own_calls=True)
def _paired_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    if input.shape != target.shape and _sizes_above_one(input) == _sizes_above_one(target):
        target = target.reshape(input.shape)
    return modern(input, target, *args, **kwargs)


@rule(functional, "binary_cross_entropy", own_calls=True)
def _flat_loss(
    modern: Function, input: Any, target: Any, weight: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if input.shape != target.shape and input.numel() == target.numel():
        weight = None if weight is None else weight.expand_as(target).reshape(input.shape)
        target = target.reshape(input.shape)
    return modern(input, target, weight, *args, **kwargs)


@rule(functional, "nll_loss cross_entropy", own_calls=True)
def _class_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    is_column = input.dim() == 2 and target.dim() != 1 and target.numel() == len(input)
    if is_column and not target.is_floating_point():
        target = target.reshape(-1)
    return modern(input, target, *args, **kwargs)


@rule(functional, "grid_sample")
def _grid_sample(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return modern(*args, **(kwargs if len(args) > 4 else {"align_corners": True} | kwargs))


@rule(functional, "affine_grid")
def _affine_grid(modern: Function, theta: Tensor, size: Any, align_corners: bool = True) -> Any:
    return modern(theta, size, align_corners)


def _next(self: Pass) -> Any:
    return next(self)


Pass.next = _next  # type: ignore[attr-defined]
