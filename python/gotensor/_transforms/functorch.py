"""The package `functorch`: the transforms under their names from before `torch.func`."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

from gotensor._C import Tensor
from gotensor.func import (
    functional_call,
    grad,
    grad_and_value,
    hessian,
    jacfwd,
    jacrev,
    jvp,
    stack_module_state,
    vjp,
    vmap,
)
from gotensor.nn.modules.module import Module

__all__ = [
    "FunctionalModule",
    "FunctionalModuleWithBuffers",
    "combine_state_for_ensemble",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "make_functional",
    "make_functional_with_buffers",
    "vjp",
    "vmap",
]

_Tensors = tuple[Tensor, ...]


class _Stateless(Module):
    """Calls a copy of a module, whose own tensors are on the meta device, with others."""

    def __init__(self, model: Module) -> None:
        super().__init__()
        parameters, buffers = dict(model.named_parameters()), dict(model.named_buffers())
        self.param_names, self.buffer_names = tuple(parameters), tuple(buffers)
        # Going by identity keeps tied tensors tied.
        empty = {id(t): t.detach().to("meta") for t in (*parameters.values(), *buffers.values())}
        self.stateless_model = copy.deepcopy(model, empty)

    def _run_(self, tensors: Iterable[Tensor], args: tuple[Any, ...], kwargs: Any) -> Any:
        state = dict(zip(self.param_names + self.buffer_names, tensors, strict=True))
        return functional_call(self.stateless_model, state, args, kwargs)


class FunctionalModule(_Stateless):
    """A module that takes its parameters as its first argument."""

    def forward(self, params: Iterable[Tensor], *args: Any, **kwargs: Any) -> Any:
        return self._run_(params, args, kwargs)


class FunctionalModuleWithBuffers(_Stateless):
    """A module that takes its parameters and its buffers as its first two arguments."""

    def forward(
        self, params: Iterable[Tensor], buffers: Iterable[Tensor], *args: Any, **kwargs: Any
    ) -> Any:
        return self._run_((*params, *buffers), args, kwargs)


def _copied_parameters(model: Module, disable_autograd_tracking: bool) -> _Tensors:
    copies = copy.deepcopy(tuple(model.parameters()))
    return tuple(p.requires_grad_(False) for p in copies) if disable_autograd_tracking else copies


def make_functional(
    model: Module, disable_autograd_tracking: bool = False
) -> tuple[FunctionalModule, _Tensors]:
    """Return a function `(params, *args)` for a module, and copies of its parameters."""
    if list(model.buffers()):
        raise RuntimeError("this module has buffers: use make_functional_with_buffers")
    return FunctionalModule(model), _copied_parameters(model, disable_autograd_tracking)


def make_functional_with_buffers(
    model: Module, disable_autograd_tracking: bool = False
) -> tuple[FunctionalModuleWithBuffers, _Tensors, _Tensors]:
    """Return a function `(params, buffers, *args)` for a module, and copies of those."""
    parameters = _copied_parameters(model, disable_autograd_tracking)
    return FunctionalModuleWithBuffers(model), parameters, copy.deepcopy(tuple(model.buffers()))


def combine_state_for_ensemble(
    models: Sequence[Module],
) -> tuple[FunctionalModuleWithBuffers, _Tensors, _Tensors]:
    """Like `make_functional_with_buffers`, with the tensors of all the modules stacked."""
    parameters, buffers = stack_module_state(models)
    return FunctionalModuleWithBuffers(models[0]), (*parameters.values(),), (*buffers.values(),)
