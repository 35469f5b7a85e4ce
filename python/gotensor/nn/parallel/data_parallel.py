"""DataParallel, which here runs the whole batch on one device."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import gotensor
from gotensor._C import Tensor
from gotensor._utils import _get_device_index
from gotensor.nn.modules.module import Module

__all__ = ["DataParallel", "data_parallel"]


_M = TypeVar("_M", bound=Module)


class DataParallel(Module, Generic[_M]):
    """Runs module on the first of device_ids, to which it moves the module and each input.

    Where there is no GPU, it only calls the module.
    """

    def __init__(
        self,
        module: _M,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module = module
        self.dim = dim
        self.device_ids = _gpus(device_ids)
        self.output_device = None
        if self.device_ids:
            self.output_device = (
                self.device_ids[0] if output_device is None else _index(output_device)
            )
            module.cuda(self.device_ids[0])

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return data_parallel(
            self.module, inputs, self.device_ids, self.output_device, self.dim, kwargs
        )


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Sequence[Any] | None = None,
    output_device: Any = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    """Calls a module that is on the first of device_ids, with inputs moved there.

    The batch isn't split, so dim changes nothing.
    """
    if not isinstance(inputs, tuple):
        inputs = () if inputs is None else (inputs,)
    module_kwargs = module_kwargs or {}
    gpus = _gpus(device_ids)
    if not gpus:
        return module(*inputs, **module_kwargs)
    device = gotensor.device("cuda", gpus[0])
    for tensor in itertools.chain(module.parameters(), module.buffers()):
        if tensor.device != device:
            raise RuntimeError(f"DataParallel: the module must be on {device}, not {tensor.device}")
    output = module(*_moved(inputs, gpus[0]), **_moved(module_kwargs, gpus[0]))
    if output_device is None or _index(output_device) == gpus[0]:
        return output
    return _moved(output, _index(output_device))


def _gpus(devices: Sequence[Any] | None) -> list[int]:
    count = gotensor.cuda.device_count()
    return list(range(count)) if devices is None or not count else list(map(_index, devices))


def _index(device: Any) -> int:
    """Returns a GPU's number, or -1 for the CPU."""
    return _get_device_index(device, optional=True, allow_cpu=True)


def _rebuilt(model: Any, items: Iterable[Any]) -> Any:
    """Returns a container of the model's class, with the items as its values."""
    if not isinstance(model, dict):
        return getattr(model, "_make", type(model))(items)
    entries = dict(zip(model, items, strict=True))
    try:
        return type(model)(entries)
    except TypeError:  # A defaultdict, say, takes other arguments.
        return entries


def _moved(value: Any, index: int) -> Any:
    if isinstance(value, Tensor):
        return value.cpu() if index < 0 else value.cuda(index)
    if not isinstance(value, dict | list | tuple):
        return value
    items = value.values() if isinstance(value, dict) else value
    return _rebuilt(value, [_moved(item, index) for item in items])
