"""The collectives that combine the ranks' tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import timedelta
from enum import Enum
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributed._exchanges import require_each, split_evenly
from gotensor.distributed._groups import ProcessGroup, is_outside, resolve
from gotensor.distributed._objects import gathered
from gotensor.distributed._work import Staged, Work, conclude, deliver, require_dense


class ReduceOp(Enum):
    """How the ranks' elements are combined."""

    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)


ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]  # PyTorch's class of the members.

_MPI_NAMES = {ReduceOp.AVG: "SUM", ReduceOp.PRODUCT: "PROD"}
_BITWISE = (ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR)


def _working_dtype(dtype: _C.dtype, op: ReduceOp) -> _C.dtype:
    if not isinstance(op, ReduceOp):
        raise TypeError(f"op must be a ReduceOp, got {op!r}")
    inexact = dtype.is_floating_point or dtype.is_complex
    if (
        (inexact and op in _BITWISE)
        or (not inexact and op is ReduceOp.AVG)
        or (dtype.is_complex and op not in (ReduceOp.SUM, ReduceOp.AVG))
    ):
        raise ValueError(f"{op} doesn't apply to {dtype}")
    # MPI has no half types, and some builds of Open MPI saturate sums of narrow integers.
    return _C.promote_types(dtype, _C.float32 if inexact else _C.int32)


def _combine(
    tensor: Tensor,
    op: ReduceOp,
    group: ProcessGroup,
    target: Tensor | None,
    select: Callable[[Tensor], Tensor] = lambda whole: whole,
) -> Work:
    """Begin to combine the ranks' tensors. The target, if any, gets the part that is selected."""
    require_dense(tensor)
    dtype = _working_dtype(tensor.dtype, op)
    staged, transfer = Staged.copy_of(tensor, dtype), None
    if group._channel is not None:
        elements = staged.array.view(dtype.to_real()._name)
        transfer = group._channel.reduce(elements, _MPI_NAMES.get(op, op.name))

    def finish() -> None:
        if target is not None:
            part = select(staged.tensor)
            deliver(target, part / group.size() if op is ReduceOp.AVG else part)

    return Work(transfer, group._timeout, finish, [] if target is None else [target])


def begin_sum(
    places: Sequence[Tensor], terms: Sequence[Tensor | None], group: ProcessGroup
) -> tuple[Work, list[Tensor]]:
    """Begin to add up tensors like those in `places` as one vector. None stands for zeros.

    Returns the host tensors that will hold the sums. This goes on the group's second channel, so
    the ranks needn't agree on its order among their other collectives.
    """
    assert group._side_channel is not None
    dtype, sizes = _working_dtype(places[0].dtype, ReduceOp.SUM), [p.numel() for p in places]
    staged = Staged(_C.empty(sum(sizes), device="meta"), dtype)
    parts = staged.tensor.split(sizes)
    sums = [part.view(place.shape) for part, place in zip(parts, places, strict=True)]
    for total, term in zip(sums, terms, strict=True):
        total.zero_() if term is None else total.copy_(term.detach())
    transfer = group._side_channel.reduce(staged.array.view(dtype.to_real()._name), "SUM")
    return Work(transfer, group._timeout), sums


def _sum_sparse(tensor: Tensor, op: ReduceOp, group: ProcessGroup) -> Work:
    if op is not ReduceOp.SUM or not tensor.is_sparse:
        raise ValueError(f"of sparse tensors, only COO ones are reduced, by SUM: got {op}")
    first, *others = gathered(tensor.detach().coalesce().cpu(), group)
    tensor.data = sum(others, first).coalesce().to(tensor.device)
    return Work(None, group._timeout, results=[tensor])


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    """Replace each rank's tensor by the combination of all."""
    if is_outside(group):
        return None
    group = resolve(group)
    if isinstance(tensor, Tensor) and tensor.layout is not _C.strided:
        return conclude(_sum_sparse(tensor, op, group), group, async_op)
    return conclude(_combine(tensor, op, group, tensor), group, async_op)


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Replace the tensor of rank `dst` by the combination of all. The others keep theirs."""
    if is_outside(group):
        return None
    group = resolve(group)
    target = tensor if group._peer("dst", dst, group_dst) == group.rank() else None
    return conclude(_combine(tensor, op, group, target), group, async_op)


def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> Work | None:
    """Give rank i the combination of item i of each rank's list."""
    if is_outside(group):
        return None
    group = resolve(group)
    require_each("input_list", input_list, group, output)
    whole = _C.cat([part.detach().reshape(-1) for part in input_list])
    sizes = [part.numel() for part in input_list]
    work = _combine(whole, op, group, output, lambda total: total.split(sizes)[group.rank()])
    return conclude(work, group, async_op)


def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> Work | None:
    """Give rank i the combination of part i of each rank's input, along the first dimension."""
    if is_outside(group):
        return None
    return reduce_scatter(output, split_evenly(input, resolve(group)), op, group, async_op)


def barrier(
    group: Any = None,
    async_op: bool = False,
    device_ids: Sequence[int] | None = None,
    timeout: timedelta | None = None,
) -> Work | None:
    """Wait until every rank has come here."""
    if is_outside(group):
        return None
    group = resolve(group)
    work = _combine(_C.zeros(1, dtype=_C.int32, device="cpu"), ReduceOp.SUM, group, None)
    if timeout:
        work._timeout = timeout.total_seconds()
    return conclude(work, group, async_op)


def monitored_barrier(
    group: Any = None, timeout: timedelta | None = None, wait_all_ranks: bool = False
) -> None:
    """A barrier that raises RuntimeError after a timeout. It doesn't say which rank is late."""
    barrier(group, timeout=timeout)
