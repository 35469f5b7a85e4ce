"""Copying, adding and joining tensors across GPUs."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn.parallel._moving import copies, index_of, moved

__all__ = [
    "broadcast",
    "broadcast_coalesced",
    "gather",
    "reduce_add",
    "reduce_add_coalesced",
    "scatter",
]


def _filled(out: Sequence[Tensor], values: Iterable[Tensor]) -> tuple[Tensor, ...]:
    return tuple(place.copy_(value) for place, value in zip(out, values, strict=True))


def _require_one(name: str, devices: object, out: object) -> None:
    if (devices is None) == (out is None):
        raise RuntimeError(f"{name} takes either devices or out")


def broadcast(
    tensor: Tensor, devices: Sequence[Any] | None = None, *, out: Sequence[Tensor] | None = None
) -> tuple[Tensor, ...]:
    """Returns the tensor on each GPU, or copies it into each of `out`."""
    _require_one("broadcast", devices, out)
    if out is not None:
        return _filled(out, [tensor] * len(out))
    return tuple(row[0] for row in copies([tensor], devices or ()))


def broadcast_coalesced(
    tensors: Sequence[Tensor], devices: Sequence[Any], buffer_size: int = 10485760
) -> list[list[Tensor]]:
    """Returns a list of the tensors for each GPU."""
    return copies(tensors, devices)


def reduce_add(inputs: Sequence[Tensor], destination: Any = None) -> Tensor:
    """Returns the sum of tensors of one shape on a GPU, by default the current one."""
    if len(shapes := {tuple(tensor.shape) for tensor in inputs}) != 1:
        raise ValueError(f"reduce_add: expected tensors of one shape, got {sorted(shapes)}")
    # A sparse tensor can be added to a dense one, but not the reverse.
    ordered = sorted(inputs, key=lambda term: term.is_sparse)
    total: Tensor = functools.reduce(Tensor.add, moved(ordered, index_of(destination)))
    return total


def reduce_add_coalesced(
    inputs: Iterable[Iterable[Tensor]], destination: Any = None, buffer_size: int = 10485760
) -> tuple[Tensor, ...]:
    """Adds up the lists of several GPUs, place by place."""
    return tuple(reduce_add(terms, destination) for terms in zip(*inputs, strict=True))


def scatter(
    tensor: Tensor,
    devices: Sequence[Any] | None = None,
    chunk_sizes: Sequence[int] | None = None,
    dim: int = 0,
    streams: Sequence[Any] | None = None,
    *,
    out: Sequence[Tensor] | None = None,
) -> tuple[Tensor, ...]:
    """Returns a part of the tensor on each GPU, by default of equal sizes, or fills `out`."""
    _require_one("scatter", devices, out)
    if out is not None:
        return _filled(out, tensor.split([place.size(dim) for place in out], dim))
    gpus = list(map(index_of, devices or ()))
    if chunk_sizes is not None and len(chunk_sizes) != len(gpus):
        raise RuntimeError(f"scatter: got {len(chunk_sizes)} chunk_sizes for {len(gpus)} devices")
    parts = tensor.split(list(chunk_sizes), dim) if chunk_sizes else tensor.chunk(len(gpus), dim)
    return tuple(map(moved, parts, gpus))


def gather(
    tensors: Iterable[Tensor], dim: int = 0, destination: Any = None, *, out: Tensor | None = None
) -> Tensor:
    """Joins tensors on one device, by default the current GPU, or in `out`."""
    if out is not None and destination is not None:
        raise RuntimeError("gather takes either destination or out")
    target = index_of(destination) if out is None else out.get_device()
    joined = gotensor.cat(moved(list(tensors), target), dim)
    return joined if out is None else out.copy_(joined)
