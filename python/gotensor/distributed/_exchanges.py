"""The collectives that move tensors between ranks, unchanged."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gotensor._C import Tensor
from gotensor.distributed._groups import ProcessGroup, is_outside, resolve
from gotensor.distributed._work import Staged, Work, conclude, deliver, require_dense


def exchange(group: ProcessGroup, outgoing: dict[int, Tensor], incoming: dict[int, Tensor]) -> Work:
    """Begin to send a tensor to each of some ranks, and to fill one from each of some."""
    own = group.rank()
    distinct = {id(tensor): tensor for tensor in outgoing.values()}
    copies = {key: Staged.copy_of(tensor) for key, tensor in distinct.items()}
    sent = {rank: copies[id(tensor)] for rank, tensor in outgoing.items()}
    received = {rank: sent[own] if rank == own else Staged(t) for rank, t in incoming.items()}

    def others(parts: dict[int, Staged]) -> dict[int, Any]:
        return {rank: part.array for rank, part in parts.items() if rank != own}

    def finish() -> None:
        for rank, part in received.items():
            deliver(incoming[rank], part.tensor)

    channel = group._channel
    transfer = None if channel is None else channel.exchange(others(sent), others(received))
    return Work(transfer, group._timeout, finish, list(incoming.values()))


def to_all(group: ProcessGroup, tensor: Tensor) -> dict[int, Tensor]:
    return dict.fromkeys(range(group.size()), tensor)


def require_each(name: str, tensors: Any, group: ProcessGroup, own: Tensor) -> None:
    """Check a list with a tensor for each rank, in which this rank's goes to or comes from own."""
    if not isinstance(tensors, Sequence):
        raise TypeError(f"{name} must be a list of tensors, got {type(tensors).__name__}")
    if len(tensors) != group.size():
        raise ValueError(
            f"{name} needs a tensor for each of {group.size()} ranks, got {len(tensors)}"
        )
    for tensor in (own, *tensors):
        require_dense(tensor)
        if tensor.dtype is not own.dtype:
            raise ValueError(f"{name} holds {tensor.dtype} where {own.dtype} is expected")
    if (count := tensors[group.rank()].numel()) != own.numel():
        raise RuntimeError(f"{name} has {count} elements for this rank, expected {own.numel()}")


def _rooted(name: str, tensors: Any, group: ProcessGroup, root: int, own: Tensor) -> dict[int, Any]:
    """Read a list that only the root passes."""
    if root != group.rank():
        if tensors:
            raise ValueError(f"only the group's rank {root} may pass {name}")
        return {}
    if tensors is None:
        raise ValueError(f"the group's rank {root} must pass {name}")
    require_each(name, tensors, group, own)
    return dict(enumerate(tensors))


def split_evenly(whole: Tensor, group: ProcessGroup) -> Sequence[Tensor]:
    """Views of a part for each rank, along the first dimension."""
    require_dense(whole)
    if whole.dim() == 0 or len(whole) % group.size():
        raise RuntimeError(f"shape {list(whole.shape)} can't be split among {group.size()} ranks")
    return whole.data.tensor_split(group.size())


def broadcast(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    """Overwrite each rank's tensor with that of rank `src`."""
    if is_outside(group):
        return None
    group = resolve(group)
    root = group._peer("src", src, group_src)
    is_root = root == group.rank()
    staged = Staged.copy_of(tensor) if is_root else Staged(tensor)
    size = np.array([len(staged.array)], np.int64)

    def finish() -> None:
        if size[0] != len(staged.array):
            raise RuntimeError(f"another rank sent {size[0]} bytes for a tensor of {tensor.nbytes}")
        if not is_root:
            deliver(tensor, staged.tensor)

    channel = group._channel
    transfer = None if channel is None else channel.broadcast(staged.array, root, size)
    return conclude(Work(transfer, group._timeout, finish, [tensor]), group, async_op)


def all_gather(
    tensor_list: Sequence[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    """On every rank, overwrite item i of the list with the tensor of rank i."""
    if is_outside(group):
        return None
    group = resolve(group)
    require_each("tensor_list", tensor_list, group, tensor)
    work = exchange(group, to_all(group, tensor), dict(enumerate(tensor_list)))
    return conclude(work, group, async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    """On every rank, fill the output with the ranks' inputs, concatenated or stacked."""
    if is_outside(group):
        return None
    return all_gather(split_evenly(output_tensor, resolve(group)), input_tensor, group, async_op)


def gather(
    tensor: Tensor,
    gather_list: Sequence[Tensor] | None = None,
    dst: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """On rank `dst`, by default 0, overwrite item i of the list with the tensor of rank i."""
    if is_outside(group):
        return None
    group = resolve(group)
    root = group._root("dst", dst, group_dst)
    incoming = _rooted("gather_list", gather_list, group, root, tensor)
    return conclude(exchange(group, {root: tensor}, incoming), group, async_op)


def scatter(
    tensor: Tensor,
    scatter_list: Sequence[Tensor] | None = None,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    """Overwrite the tensor of rank i with item i of the list of rank `src`, by default 0."""
    if is_outside(group):
        return None
    group = resolve(group)
    root = group._root("src", src, group_src)
    outgoing = _rooted("scatter_list", scatter_list, group, root, tensor)
    return conclude(exchange(group, outgoing, {root: tensor}), group, async_op)


def all_to_all(
    output_tensor_list: Sequence[Tensor],
    input_tensor_list: Sequence[Tensor],
    group: Any = None,
    async_op: bool = False,
) -> Work | None:
    """Overwrite output j of rank i with input i of rank j."""
    if is_outside(group):
        return None
    group = resolve(group)
    outgoing, incoming = dict(enumerate(input_tensor_list)), dict(enumerate(output_tensor_list))
    if (own := outgoing.get(group.rank())) is None:
        raise ValueError(f"input_tensor_list needs a tensor for each of {group.size()} ranks")
    require_each("input_tensor_list", input_tensor_list, group, own)
    require_each("output_tensor_list", output_tensor_list, group, own)
    return conclude(exchange(group, outgoing, incoming), group, async_op)


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> Work | None:
    """`all_to_all` on parts along the first dimension, which by default are equal."""
    if is_outside(group):
        return None
    outputs, inputs = (
        whole.data.split(list(sizes)) if sizes else split_evenly(whole, resolve(group))
        for whole, sizes in ((output, output_split_sizes), (input, input_split_sizes))
    )
    return all_to_all(outputs, inputs, group, async_op)
