"""Differentiable exchanges between GPUs. Synchronised batch norms import them too."""

from collections.abc import Sequence
from typing import Any

from gotensor._C import Tensor
from gotensor.autograd.function import Function
from gotensor.nn.parallel import comm
from gotensor.nn.parallel._moving import copies
from gotensor.nn.parallel.scatter_gather import gather, scatter


class Broadcast(Function):
    """Copies tensors to each GPU, and returns them GPU by GPU.

    It is one node, so a tensor whose copies go unused gets a gradient of zeros, and not None.
    """

    @staticmethod
    def forward(ctx: Any, target_gpus: Sequence[Any], *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.sources = [tensor.get_device() for tensor in inputs]
        rows = copies(inputs, target_gpus)
        constants = [i for i, needed in enumerate(ctx.needs_input_grad[1:]) if not needed]
        ctx.mark_non_differentiable(*(row[i] for row in rows for i in constants))
        return tuple(tensor for row in rows for tensor in row)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        count, needs = len(ctx.sources), ctx.needs_input_grad[1:]
        sums = (
            comm.reduce_add(grads[i::count], source) if needs[i] else None
            for i, source in enumerate(ctx.sources)
        )
        return None, *sums


class ReduceAddCoalesced:
    @staticmethod
    def apply(destination: Any, num_inputs: int, *grads: Tensor) -> tuple[Tensor, ...]:
        """Adds up, on one GPU, lists of num_inputs tensors that come GPU by GPU."""
        return tuple(comm.reduce_add(grads[i::num_inputs], destination) for i in range(num_inputs))


class Gather:
    @staticmethod
    def apply(target_device: Any, dim: int, *inputs: Tensor) -> Any:
        """Joins tensors on one device."""
        return gather(inputs, target_device, dim)


class Scatter:
    @staticmethod
    def apply(
        target_gpus: Sequence[Any], chunk_sizes: Sequence[int] | None, dim: int, input: Tensor
    ) -> tuple[Tensor, ...]:
        """Returns a part of input for each GPU, by default of equal sizes."""
        if chunk_sizes is None:
            return tuple(scatter(input, target_gpus, dim))
        return comm.scatter(input, target_gpus, chunk_sizes, dim)


def _get_stream(device: Any) -> None:
    """The stream for copies to a device, which here is always the current one."""
