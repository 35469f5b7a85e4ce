"""Copies of a module on several GPUs, for programs' own kinds of DataParallel."""

import functools
from collections.abc import Sequence
from typing import Any, TypeVar

from gotensor._C import Tensor
from gotensor.nn.modules.module import Module
from gotensor.nn.parallel._moving import index_of

__all__ = ["replicate"]

_M = TypeVar("_M", bound=Module)


def replicate(network: _M, devices: Sequence[Any], detach: bool = False) -> list[_M]:
    """Returns a copy of network for each GPU. Their gradients reach network, unless detach.

    A copy on the network's own GPU shares its memory.
    """
    return [_replica(network, index_of(device), detach) for device in devices]


def _replica(network: _M, gpu: int, detach: bool) -> _M:
    @functools.cache  # Tied weights stay tied.
    def moved(tensor: Tensor | None) -> Tensor | None:
        return None if tensor is None else (tensor.detach() if detach else tensor).cuda(gpu)

    twins: dict[int, Any] = {id(each): object.__new__(type(each)) for each in network.modules()}
    for module in network.modules():
        vars(twins[id(module)]).update(
            vars(module),
            _parameters={name: moved(each) for name, each in module._parameters.items()},
            _buffers={name: moved(each) for name, each in module._buffers.items()},
            _modules={name: twins.get(id(each)) for name, each in module._modules.items()},
        )
    replica: _M = twins[id(network)]
    return replica
