"""Calling the copies of a module, for programs' own kinds of DataParallel."""

from collections.abc import Sequence
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn.modules.module import Module
from gotensor.utils._pytree import tensors_in

__all__ = ["get_a_var", "parallel_apply"]


def parallel_apply(
    modules: Sequence[Module],
    inputs: Sequence[Any],
    kwargs_tup: Sequence[dict[str, Any]] | None = None,
    devices: Sequence[Any] | None = None,
) -> list[Any]:
    """Calls the modules in turn, each with its arguments, and with its GPU as the current one.

    That GPU is by default the one that holds the first tensor among the arguments.
    """
    count = len(modules)
    columns = (modules, inputs, kwargs_tup or [{}] * count, devices or [None] * count)
    if len(lengths := {len(column) for column in columns}) > 1:
        raise AssertionError(f"parallel_apply: expected lists of one length, got {sorted(lengths)}")
    return [_call(*row) for row in zip(*columns, strict=True)]


def _call(module: Module, input: Any, kwargs: dict[str, Any], device: Any) -> Any:
    if device is None:
        device = -1 if (first := get_a_var(input)) is None else first.get_device()
    with gotensor.cuda.device(device):
        return module(*(input if isinstance(input, list | tuple) else [input]), **kwargs)


def get_a_var(obj: Any) -> Tensor | None:
    """Returns the first tensor in nested containers, if there is one."""
    return next(iter(tensors_in(obj)), None)
