"""Moving the tensors in nested containers to a device."""

from collections.abc import Sequence
from typing import Any

from gotensor._C import Tensor
from gotensor._utils import _get_device_index
from gotensor.utils._pytree import map_tensors


def index_of(device: Any) -> int:
    """Returns a GPU's number, or -1 for the CPU."""
    return _get_device_index(device, optional=True, allow_cpu=True)


def moved(value: Any, index: int) -> Any:
    return map_tensors(lambda tensor: tensor.cpu() if index < 0 else tensor.cuda(index), value)


def copies(tensors: Sequence[Tensor], gpus: Sequence[Any]) -> list[list[Tensor]]:
    """Returns the tensors on each GPU. Only the first list can hold the originals."""
    return [
        [tensor.to(f"cuda:{index_of(gpu)}", copy=place > 0) for tensor in tensors]
        for place, gpu in enumerate(gpus)
    ]
