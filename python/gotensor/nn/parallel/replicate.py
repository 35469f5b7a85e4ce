"""Copies of a module on several GPUs."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import gotensor
from gotensor._C import Tensor
from gotensor.nn.modules.module import Module
from gotensor.nn.parallel._functions import Broadcast
from gotensor.nn.parallel._moving import copies

__all__ = ["replicate"]

_M = TypeVar("_M", bound=Module)


def replicate(network: _M, devices: Sequence[Any], detach: bool = False) -> list[_M]:
    """Returns a copy of network for each GPU. Their gradients reach network, unless detach.

    The first copy, on the network's own GPU, shares its memory, and so updates its buffers.
    """
    buffers = list(network.buffers())
    fixed = [each for each in buffers if not each.requires_grad]
    learnt = [*network.parameters(), *(each for each in buffers if each.requires_grad)]
    keys = [id(tensor) for tensor in learnt + fixed]
    rows = zip(_spread(learnt, devices, detach), copies(fixed, devices), strict=True)
    return [_replica(network, dict(zip(keys, itertools.chain(*row), strict=True))) for row in rows]


def _spread(tensors: list[Tensor], devices: Sequence[Any], detach: bool) -> Sequence[Sequence[Any]]:
    if not tensors or not gotensor.is_grad_enabled():
        return copies(tensors, devices)
    if detach:
        return copies([tensor.detach() for tensor in tensors], devices)
    flat = Broadcast.apply(devices, *tensors)
    return [flat[start : start + len(tensors)] for start in range(0, len(flat), len(tensors))]


def _replica(network: _M, tensors: dict[int, Tensor]) -> _M:
    """Copies the modules, with each tensor replaced by the one under its id."""
    twins: dict[int, Any] = {id(each): object.__new__(type(each)) for each in network.modules()}
    for module in network.modules():
        vars(twins[id(module)]).update(
            vars(module),
            _parameters={name: tensors.get(id(each)) for name, each in module._parameters.items()},
            _buffers={name: tensors.get(id(each)) for name, each in module._buffers.items()},
            _modules={name: twins.get(id(each)) for name, each in module._modules.items()},
            _is_replica=True,
        )
    replica: _M = twins[id(network)]
    return replica
