"""The old formulas and habits of optimizers."""

import math
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import gotensor
from gotensor import _C, nn, optim
from gotensor._C import Tensor
from gotensor.legacy._counts import number
from gotensor.legacy._rules import Function, rule
from gotensor.nn.utils import clip_grad
from gotensor.optim import lbfgs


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


def _decay_gradients(
    parameters: list[Tensor], gradients: list[Tensor], options: SimpleNamespace
) -> SimpleNamespace:
    """Weight decay was added to `.grad` itself. Returns the options that are left to apply."""
    if not options.weight_decay or options.differentiable:
        return options
    for parameter, gradient in zip(parameters, gradients, strict=True):
        gradient.add_(parameter, alpha=float(options.weight_decay))
    return SimpleNamespace(**vars(options) | {"weight_decay": 0})


@rule(optim.SGD, "_update_all_", own_calls=True)
def _descend(modern: Function, self: Any, parameters: Any, gradients: Any, options: Any) -> None:
    modern(self, parameters, gradients, _decay_gradients(parameters, gradients, options))


@rule(optim.Adam, "_update_all_", own_calls=True)
def _adam(modern: Function, self: Any, parameters: Any, gradients: Any, options: Any) -> None:
    if options.decoupled_weight_decay:  # AdamW came later.
        modern(self, parameters, gradients, options)
        return
    options = _decay_gradients(parameters, gradients, options)
    by_step = defaultdict(list)
    for pair in zip(parameters, gradients, strict=True):
        by_step[float(self.state[pair[0]].get("step", 0)) + 1].append(pair)
    for step, pairs in by_step.items():
        # `eps` was added before the bias correction, which is the same as a larger one after it.
        eps = options.eps / math.sqrt(1 - float(options.betas[1]) ** step)
        modern(
            self,
            *map(list, zip(*pairs, strict=True)),
            SimpleNamespace(**vars(options) | {"eps": eps}),
        )


@rule(optim.LBFGS, "__init__")
def _new_lbfgs(modern: Function, *args: Any, **kwargs: Any) -> None:
    modern(*args, **(kwargs if len(args) > 5 else {"tolerance_grad": 1e-5} | kwargs))


@rule(lbfgs, "_greatest", own_calls=True)
def _size_of_change(modern: Function, vector: Tensor) -> float:
    """The tolerances were for sums, and not for the greatest element."""
    return float(vector.abs().sum())


@rule((nn.utils, clip_grad), "clip_grad_norm clip_grad_norm_")
def _clip(modern: Function, parameters: Any, max_norm: float, *args: Any, **kwargs: Any) -> Any:
    parameters = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    total = clip_grad.get_total_norm(clip_grad._gradients(parameters), *args, **kwargs)
    if not math.isnan(norm := float(total)):
        clip_grad.clip_grads_with_norm_(parameters, max_norm, total)
    return number(norm)
