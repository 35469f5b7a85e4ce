"""Transforms of functions, which nest in any order, and modules as functions of their tensors."""

from collections.abc import Mapping, Sequence
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._loading import lazy as _lazy
from gotensor._transforms import levels as _levels
from gotensor._transforms.batching import vmap
from gotensor._transforms.derivatives import grad, grad_and_value, jvp, linearize, vjp
from gotensor._transforms.jacobians import hessian, jacfwd, jacrev
from gotensor.nn.modules.batchnorm import _BatchNorm
from gotensor.nn.modules.module import Module

__all__ = [
    "debug_unwrap",
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "linearize",
    "replace_all_batch_norm_modules_",
    "stack_module_state",
    "vjp",
    "vmap",
]


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the parameters and the buffers of like modules by path, stacked as new leaves."""
    if not models:
        raise RuntimeError("stack_module_state: expected at least one module")
    if len({(type(model), model.training) for model in models}) > 1:
        raise RuntimeError("stack_module_state: the modules differ in their class or their mode")

    def stacked(named: list[dict[str, Any]]) -> dict[str, Tensor]:
        found = {}
        for path in named[0]:
            tensors = [each[path] for each in named]
            if len({tensor.requires_grad for tensor in tensors}) > 1:
                raise RuntimeError(f"stack_module_state: {path} requires grad in only some modules")
            found[path] = _C.stack(tensors).detach().requires_grad_(tensors[0].requires_grad)
        return found

    parameters = stacked([dict(model.named_parameters()) for model in models])
    return parameters, stacked([dict(model.named_buffers()) for model in models])


def replace_all_batch_norm_modules_(root: Module) -> Module:
    """Make each batch norm in a module keep no running statistics, which vmap can't update."""
    for module in root.modules():
        if isinstance(module, _BatchNorm):
            module.running_mean = module.running_var = module.num_batches_tracked = None
            module.track_running_stats = False
    return root


def debug_unwrap(tensor: Tensor, *, recurse: bool = True) -> Tensor:
    """Return what a transformed tensor wraps, only to look at."""
    level = _levels.top((tensor,))
    if level is None:
        return tensor
    return debug_unwrap(level.unwrap(tensor)) if recurse else level.unwrap(tensor)


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call a module with these tensors, by path, in place of its parameters and buffers.

    With `tie_weights`, a tensor that has several paths is replaced at all of them. With `strict`,
    all must be replaced, and each path must exist. If the module assigns a new tensor to one of the
    paths, a single dict gets that.
    """
    values = _merged(parameter_and_buffer_dicts)
    own: dict[str, Tensor] = dict(module.named_parameters(remove_duplicate=False))
    own.update(module.named_buffers(remove_duplicate=False))
    if tie_weights:
        values |= _at_every_path(values, own)
    if strict and (odd := own.keys() ^ values.keys()):
        raise RuntimeError(f"functional_call: missing or unknown: {', '.join(sorted(odd))}")

    places = {path: _place(module, path) for path in values}
    outer = [(table, name, name in table, table.get(name)) for table, name in places.values()]
    try:
        for path, (table, name) in places.items():
            table[name] = values[path]
        args = () if args is None else args if isinstance(args, tuple) else (args,)
        output = module(*args, **kwargs or {})
        if isinstance(parameter_and_buffer_dicts, dict):
            for path, given in parameter_and_buffer_dicts.items():
                table, name = places[path]
                if table.get(name, given) is not given:
                    parameter_and_buffer_dicts[path] = table[name]
        return output
    finally:
        for table, name, existed, tensor in outer:
            if existed:
                table[name] = tensor
            else:
                table.pop(name, None)


def _merged(dicts: Any) -> dict[str, Tensor]:
    parts = [dicts] if isinstance(dicts, Mapping) else dicts
    values = {path: tensor for part in parts for path, tensor in part.items()}
    if len(values) < sum(map(len, parts)):
        raise ValueError("functional_call: a path is in more than one of the dicts")
    return values


def _at_every_path(values: dict[str, Tensor], own: dict[str, Tensor]) -> dict[str, Tensor]:
    replacements: dict[Tensor, Tensor] = {}
    for path, tensor in own.items():
        if path in values and replacements.setdefault(tensor, values[path]) is not values[path]:
            raise ValueError(f"functional_call: {path} is tied to a path that has another value")
    return {path: replacements[tensor] for path, tensor in own.items() if tensor in replacements}


def _place(module: Module, path: str) -> tuple[dict[str, Any], str]:
    parent, _, name = path.rpartition(".")
    owner = module.get_submodule(parent)
    tables: list[dict[str, Any]] = [owner._parameters, owner._buffers]
    return next((table for table in tables if name in table), vars(owner)), name


__getattr__ = _lazy.getter(__name__)
