"""DistributedDataParallel: one copy of a model on each rank, with gradients averaged."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.autograd import _passes
from gotensor.nn.modules.module import Module
from gotensor.nn.modules.sparse import Embedding, EmbeddingBag
from gotensor.nn.parallel._averaging import Averager, flattened
from gotensor.nn.parallel._moving import index_of, moved

__all__ = ["DistributedDataParallel"]

_MIB = 1 << 20


class DistributedDataParallel(Module):
    """Starts each rank's module from rank 0's state, and averages its gradients over the ranks.

    That happens during the first backward pass after each call. A parameter that only some
    ranks used counts as having a gradient of zero on the others, and one that none used is left
    alone, whatever `find_unused_parameters` says. Inputs move to the GPU in `device_ids`, if any.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool | None = None,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        *,
        forward_sync_buffers: bool | None = None,
        **unsupported: object,
    ) -> None:
        super().__init__()
        if asked := [name for name, value in unsupported.items() if value not in (None, False)]:
            raise NotImplementedError(f"DistributedDataParallel doesn't support {asked[0]}")
        self.process_group = gotensor.distributed._groups.resolve(process_group)
        self.module = module
        if not self.__trained():
            raise RuntimeError("DistributedDataParallel needs a parameter that requires grad")
        self.device = self.__trained()[0].device
        if device_ids and (len(device_ids) > 1 or self.device.type == "cpu"):
            raise ValueError(
                f"device_ids names the one GPU that holds the module, "
                f"got {device_ids} for a module on {self.device}"
            )
        self.device_ids = [index_of(device_ids[0])] if device_ids else None
        self.output_device = output_device
        self.dim = dim
        self.find_unused_parameters = find_unused_parameters
        self.static_graph = static_graph
        self.bucket_bytes_cap = int((25 if bucket_cap_mb is None else bucket_cap_mb) * _MIB)
        shares_buffers = broadcast_buffers is None or broadcast_buffers
        self.broadcast_buffers = (
            shares_buffers if forward_sync_buffers is None else forward_sync_buffers
        )
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        if init_sync:
            state = self.__own(module.named_parameters())
            state += self.__own(module.named_buffers()) if shares_buffers else []
            self.__require_alike(state)
            self.__broadcast(state)
        self.__watch_gradients()

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.broadcast_buffers and self.require_forward_param_sync:
            self.__broadcast(self.__own(self.module.named_buffers()))
        if self.device_ids:
            inputs, kwargs = moved((inputs, kwargs), self.device_ids[0])
        output = self.module(*inputs, **kwargs)
        # A call that no averaging follows leaves the next one free to run on one rank alone.
        synchronizes = gotensor.is_grad_enabled() and self.require_backward_grad_sync
        self.require_forward_param_sync = synchronizes
        self._averages_next |= synchronizes
        return output

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Within the block, gradients add up on each rank. The next average takes them in."""
        outer, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = outer

    def join(self, *args: object, **kwargs: object) -> Any:
        raise NotImplementedError("join isn't supported: give each rank as many batches")

    def register_comm_hook(self, state: object, hook: object) -> None:
        raise NotImplementedError("register_comm_hook isn't supported")

    @property
    def reducer(self) -> _Reducer:
        """For libraries that run a backward pass inside the module's `forward`."""
        return _Reducer(self)

    def _get_ddp_logging_data(self) -> dict[str, Any]:
        return {"rank": self.process_group.rank(), "world_size": self.process_group.size()}

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group is not gotensor.distributed.group.WORLD:
            raise RuntimeError("only a wrapper on the default group can be copied: use its module")
        return vars(self) | {"process_group": None, "_averager_": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.process_group = gotensor.distributed._groups.resolve(None)
        self.__watch_gradients()

    def __own(self, named: Iterable[tuple[str, Tensor]]) -> list[Tensor]:
        ignored = getattr(self.module, "_ddp_params_and_buffers_to_ignore", ())
        return [tensor for name, tensor in named if name not in ignored]

    def __trained(self) -> list[Tensor]:
        return [p for p in self.__own(self.module.named_parameters()) if p.requires_grad]

    def __require_alike(self, state: list[Tensor]) -> None:
        own = [(list(tensor.shape), tensor.dtype, tensor.requires_grad) for tensor in state]
        layouts = gotensor.distributed._objects.gathered(own, self.process_group)
        for rank, layout in enumerate(layouts):
            if layout != layouts[0]:
                raise RuntimeError(
                    f"the modules of ranks 0 and {rank} differ in the number, shapes, dtypes or "
                    f"requires_grad of their parameters and buffers"
                )

    def __broadcast(self, tensors: list[Tensor]) -> None:
        if self.process_group.size() > 1:
            for flat in flattened(tensors, self.bucket_bytes_cap):
                gotensor.distributed.broadcast(flat, group=self.process_group, group_src=0)

    def __watch_gradients(self) -> None:
        sparse = {
            layer.weight
            for layer in self.module.modules()
            if isinstance(layer, Embedding | EmbeddingBag) and layer.sparse
        }
        trained = self.__trained()
        self._averager_ = Averager(trained, sparse, self.process_group, self.bucket_bytes_cap)
        self._averages_next = False
        for parameter in trained:
            parameter.register_post_accumulate_grad_hook(partial(_note, weakref.ref(self)))

    def _average_(self) -> None:
        self._averages_next = False
        self._averager_.finish()


class _Reducer:
    def __init__(self, wrapper: DistributedDataParallel) -> None:
        self._wrapper = wrapper

    def prepare_for_backward(self, outputs: object) -> None:
        """Have the next backward pass end by averaging."""
        self._wrapper._averages_next = True

    def _rebuild_buckets(self) -> bool:
        """Buckets are made anew for each average, so none are ever rebuilt."""
        return False

    def _delay_all_reduce(self) -> None:
        """No average is ever put off, so none is left to do."""


def _note(wrapper: weakref.ref[DistributedDataParallel], parameter: Tensor) -> None:
    """The hook on a parameter whose gradient has grown. It doesn't keep the wrapper alive."""
    if (model := wrapper()) is not None:
        model._averager_.note(parameter, model._averages_next)
        if model._averages_next:
            _passes.call_after(model._average_)
