"""Collectives that carry gradients. Every rank of the group must run the backward pass too."""

from typing import Any

from gotensor import _C, distributed
from gotensor._C import Tensor
from gotensor.autograd import Function

__all__ = ["all_gather", "all_reduce"]


class _AllReduce(Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor, op: Any, group: Any) -> Tensor:
        ctx.op, ctx.group = op, group
        result = tensor.clone(memory_format=_C.contiguous_format)
        distributed.all_reduce(result, op, group)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        if ctx.op not in (distributed.ReduceOp.SUM, distributed.ReduceOp.AVG):
            raise NotImplementedError(f"all_reduce has no gradient for {ctx.op}")
        return all_reduce(grad, ctx.op, ctx.group), None, None


class _AllGather(Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor, group: Any) -> tuple[Tensor, ...]:
        ctx.group, tensor = group, tensor.contiguous()
        parts = [_C.empty_like(tensor) for _ in range(distributed.get_world_size(group))]
        distributed.all_gather(parts, tensor, group)
        return tuple(parts)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return all_reduce(_C.stack(grads), group=ctx.group)[distributed.get_rank(ctx.group)], None


def all_reduce(tensor: Tensor, op: Any = distributed.ReduceOp.SUM, group: Any = None) -> Tensor:
    """The ranks' tensors combined, as a new tensor."""
    return _AllReduce.apply(tensor, op, group)


def all_gather(tensor: Tensor, group: Any = None) -> tuple[Tensor, ...]:
    """Each rank's tensor, in the order of the ranks."""
    return _AllGather.apply(tensor, group)
