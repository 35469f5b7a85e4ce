"""Dealing a batch out to GPUs, and joining the results."""

from collections.abc import Iterable, Sequence
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn.parallel._moving import index_of, moved
from gotensor.utils._pytree._containers import SEQUENCE, builtin_containers

__all__ = ["gather", "scatter", "scatter_kwargs"]


def scatter(inputs: Any, target_gpus: Sequence[Any], dim: int = 0) -> Sequence[Any]:
    """Returns the inputs for each GPU: a part of each tensor, and all else whole."""
    if isinstance(inputs, Tensor):
        # One GPU also takes what can't be cut, such as a scalar or a sparse tensor.
        chunks = inputs.chunk(len(target_gpus), dim) if len(target_gpus) > 1 else [inputs]
        parts = zip(chunks, target_gpus, strict=False)
        return tuple(moved(part, index_of(gpu)) for part, gpu in parts)
    if (node := builtin_containers(inputs)) is None or not inputs:
        return [inputs] * len(target_gpus)
    values, context = node.flatten_fn(inputs)
    shares = zip(*(scatter(value, target_gpus, dim) for value in values), strict=False)
    return [node.unflatten_fn(list(share), context) for share in shares]


def scatter_kwargs(
    inputs: tuple[Any, ...], kwargs: dict[str, Any] | None, target_gpus: Sequence[Any], dim: int = 0
) -> tuple[tuple[Any, ...], tuple[dict[str, Any], ...]]:
    """Scatters a call's positional and keyword arguments."""
    if not inputs and not kwargs:
        return ((),), ({},)
    calls = scatter((inputs, kwargs or {}), target_gpus, dim)
    return tuple(call[0] for call in calls), tuple(call[1] for call in calls)


def gather(outputs: Sequence[Any], target_device: Any, dim: int = 0) -> Any:
    """Joins the GPUs' results, tensor by tensor, on one device. -1 is the CPU."""
    first = outputs[0]
    if isinstance(first, Tensor):
        parts = moved(list(outputs), index_of(target_device))
        return gotensor.cat(parts, dim) if first.dim() else gotensor.stack(parts)
    if first is None:
        return None
    if not isinstance(first, Iterable) or isinstance(first, str):
        raise TypeError(f"gather: the GPUs' results must be tensors, got {type(first).__name__}")
    rows = (
        [[each[key] for key in first] for each in outputs] if isinstance(first, dict) else outputs
    )
    node = builtin_containers(first) or SEQUENCE
    joined = [gather(each, target_device, dim) for each in zip(*rows, strict=True)]
    return node.unflatten_fn(joined, node.flatten_fn(first)[1])
