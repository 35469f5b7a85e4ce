"""Tensors from one rank to another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gotensor._C import Tensor
from gotensor.distributed._groups import ProcessGroup, get_global_rank, is_outside, resolve
from gotensor.distributed._work import Staged, Work, deliver, finish_completed


def _channel(group: ProcessGroup, peer: int | None, tag: int) -> Any:
    if peer == group.rank() or group._channel is None:
        raise ValueError("a rank can't send to itself, or receive from itself")
    if tag < 0:
        raise ValueError(f"a tag can't be negative, got {tag}")
    finish_completed()
    return group._channel


def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Work | None:
    """Begin to send what a tensor now holds to rank `dst`."""
    if is_outside(group):
        return None
    group = resolve(group)
    peer = group._peer("dst", dst, group_dst)
    transfer = _channel(group, peer, tag).send(Staged.copy_of(tensor).array, peer, tag)
    return Work(transfer, group._timeout)


def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Work | None:
    """Begin to fill a tensor with the next message of a tag from rank `src`, by default any."""
    if is_outside(group):
        return None
    group = resolve(group)
    peer = None if src is None and group_src is None else group._peer("src", src, group_src)
    staged = Staged(tensor)
    transfer = _channel(group, peer, tag).receive(staged.array, peer, tag)

    def finish() -> None:
        work._source = group._ranks[transfer.source()]
        deliver(tensor, staged.tensor)

    work = Work(transfer, group._timeout, finish, [tensor])
    return work


def send(
    tensor: Tensor,
    dst: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """`isend`, and wait for it."""
    if work := isend(tensor, dst, group, tag, group_dst):
        work.wait()


def recv(
    tensor: Tensor,
    src: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """`irecv`, and wait for it. Returns the sender's rank, or -1 outside the group."""
    if (work := irecv(tensor, src, group, tag, group_src)) is None:
        return -1
    work.wait()
    return work._source_rank()


class P2POp:
    """A call of `isend` or `irecv`, for `batch_isend_irecv` to make."""

    def __init__(
        self,
        op: Callable[..., Work | None],
        tensor: Tensor,
        peer: int | None = None,
        group: Any = None,
        tag: int = 0,
        group_peer: int | None = None,
    ) -> None:
        if op not in (isend, irecv):
            raise ValueError(f"op must be isend or irecv, got {op!r}")
        self.op, self.tensor, self.group, self.tag = op, tensor, resolve(group), tag
        self.group_peer = self.group._peer("peer", peer, group_peer)
        self.peer = get_global_rank(group, self.group_peer)


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Any]:
    """Begin each operation, and return their Works."""
    return [call.op(call.tensor, call.peer, call.group, call.tag) for call in p2p_op_list]
