"""Calling a module with other tensors than its own. The function transforms are missing."""

from collections.abc import Mapping, Sequence
from typing import Any

from gotensor._C import Tensor
from gotensor._loading import lazy as _lazy
from gotensor.nn.modules.module import Module

__all__ = ["functional_call"]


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
    all must be replaced, and each path must exist.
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
        return module(*args, **kwargs or {})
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
