"""The old ways of modules, optimizers and loaders."""

from typing import Any

import gotensor
from gotensor import _C, nn, optim
from gotensor._C import Tensor
from gotensor.legacy._rules import Function, renamed, rule
from gotensor.nn import functional
from gotensor.nn.modules import _state
from gotensor.nn.utils.rnn import PackedSequence
from gotensor.optim.lr_scheduler import ReduceLROnPlateau
from gotensor.utils.data import Sampler, TensorDataset
from gotensor.utils.data._utils.passes import Pass


@rule((nn.Module, optim.Optimizer), "zero_grad")
def _zero_grad(modern: Function, self: Any, set_to_none: bool = False) -> None:
    modern(self, set_to_none)


_OPTIMIZERS = [cls for cls in vars(optim).values() if isinstance(cls, type)]


def _count_steps_in_tensors(optimizer: optim.Optimizer) -> None:
    # A subclass that fills the state in advance, to share it, counts in an int.
    for state in optimizer.state.values():
        if isinstance(state, dict) and type(state.get("step")) is int:
            state["step"] = gotensor.tensor(float(state["step"]), device="cpu")


@rule(tuple({base for cls in _OPTIMIZERS for base in cls.__mro__ if "step" in vars(base)}), "step")
def _step(modern: Function, self: optim.Optimizer, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(self, optim.SparseAdam):
        _count_steps_in_tensors(self)
    # Steps wrote through `.data`, so a graph from before one could still run backward after it.
    versions = [(p, p._version) for group in self.param_groups for p in group["params"]]
    loss = modern(self, *args, **kwargs)
    for parameter, version in versions:
        _C._set_version(parameter, version)
    return loss


@rule(ReduceLROnPlateau, "__init__")
def _new_plateau(modern: Function, self: Any, *args: Any, **kwargs: Any) -> None:
    # It came fifth, where the threshold is now.
    if len(args) > 4 and isinstance(args[4], bool):
        self.verbose, args = args[4], (*args[:4], *args[5:])
    elif "verbose" in kwargs:
        self.verbose = kwargs.pop("verbose")
    modern(self, *args, **kwargs)


@rule(ReduceLROnPlateau, "step")
def _step_plateau(modern: Function, self: Any, *args: Any, **kwargs: Any) -> None:
    watched = self.optimizer.param_groups if getattr(self, "verbose", False) else []
    before = [float(group["lr"]) for group in watched]
    modern(self, *args, **kwargs)
    for index, group in enumerate(watched):
        if (rate := float(group["lr"])) != before[index]:
            print(f"After epoch {self.last_epoch}, group {index} has a learning rate of {rate:.4e}")


# Old subclasses override this comparison, and call it, by a public name.
setattr(ReduceLROnPlateau, "is_better", ReduceLROnPlateau._is_better)  # noqa: B010


@rule(ReduceLROnPlateau, "_is_better", own_calls=True)
def _is_better(modern: Function, self: Any, a: float, best: float) -> Any:
    return self.is_better(a, best)


@rule(TensorDataset, "__init__")
def _new_dataset(modern: Function, self: TensorDataset, *tensors: Tensor, **kwargs: Any) -> None:
    named = [kwargs.pop(name) for name in ("data_tensor", "target_tensor") if name in kwargs]
    modern(self, *tensors, *named, **kwargs)


class _Column:
    """One of a TensorDataset's two tensors, under the name that it had."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __get__(self, dataset: Any, owner: type) -> Any:
        return self if dataset is None else dataset.tensors[self._index]


TensorDataset.data_tensor = _Column(0)  # type: ignore[attr-defined]
TensorDataset.target_tensor = _Column(1)  # type: ignore[attr-defined]


def _new_sampler(self: Sampler[Any], data_source: object = None) -> None:
    super(Sampler, self).__init__()


Sampler.__init__ = _new_sampler  # type: ignore[assignment, method-assign]


@rule(PackedSequence, "__new__")
def _new_packed(
    modern: Function, cls: type, data: Any, batch_sizes: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if isinstance(batch_sizes, list | tuple):
        batch_sizes = gotensor.tensor(batch_sizes, dtype=gotensor.int64, device="cpu")
    return modern(cls, data, batch_sizes, *args, **kwargs)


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


@rule(functional, "grid_sample")
def _grid_sample(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return modern(*args, **(kwargs if len(args) > 4 else {"align_corners": True} | kwargs))


@rule(functional, "affine_grid")
def _affine_grid(modern: Function, theta: Tensor, size: Any, align_corners: bool = True) -> Any:
    return modern(theta, size, align_corners)


def _next(self: Pass) -> Any:
    return next(self)


Pass.next = _next  # type: ignore[attr-defined]
