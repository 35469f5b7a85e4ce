"""DataParallel, which shares a batch among copies of a module."""

import itertools
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import gotensor
from gotensor.nn.modules.module import Module
from gotensor.nn.parallel._moving import index_of, moved
from gotensor.nn.parallel.parallel_apply import parallel_apply
from gotensor.nn.parallel.replicate import replicate
from gotensor.nn.parallel.scatter_gather import gather, scatter_kwargs

__all__ = ["DataParallel", "data_parallel"]


_M = TypeVar("_M", bound=Module)


class DataParallel(Module, Generic[_M]):
    """Splits the inputs along dim, runs a copy of module on each GPU, and joins the results.

    The module moves to the first GPU, and only the copy there updates its buffers.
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
                self.device_ids[0] if output_device is None else index_of(output_device)
            )
            self.src_device_obj = gotensor.device("cuda", self.device_ids[0])
            module.cuda(self.device_ids[0])

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        gpu = self.device_ids[0]
        _require_on(gpu, self.module)
        shares, options = self.scatter(inputs, kwargs, self.device_ids)
        if len(self.device_ids) == 1:
            return _delivered(self.module(*shares[0], **options[0]), gpu, self.output_device)
        replicas = self.replicate(self.module, self.device_ids[: len(shares)])
        return self.gather(self.parallel_apply(replicas, shares, options), self.output_device)

    def scatter(
        self, inputs: tuple[Any, ...], kwargs: dict[str, Any] | None, device_ids: Sequence[Any]
    ) -> Any:
        """Returns the positional and the keyword arguments for each GPU. Subclasses override it."""
        return scatter_kwargs(inputs, kwargs, device_ids, self.dim)

    def replicate(self, module: _M, device_ids: Sequence[Any]) -> list[_M]:
        """Returns a copy of module for each GPU."""
        return replicate(module, device_ids, not gotensor.is_grad_enabled())

    def parallel_apply(
        self, replicas: Sequence[_M], inputs: Sequence[Any], kwargs: Any
    ) -> list[Any]:
        """Calls each copy with its arguments."""
        return parallel_apply(replicas, inputs, kwargs, self.device_ids[: len(replicas)])

    def gather(self, outputs: Any, output_device: Any) -> Any:
        """Joins the copies' results on one device."""
        return gather(outputs, output_device, self.dim)


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Sequence[Any] | None = None,
    output_device: Any = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    """Does what DataParallel does, once, for a module that is on the first of device_ids."""
    if not isinstance(inputs, tuple):
        inputs = () if inputs is None else (inputs,)
    module_kwargs = module_kwargs or {}
    gpus = _gpus(device_ids)
    if not gpus:
        return module(*inputs, **module_kwargs)
    _require_on(gpus[0], module)
    if len(gpus) == 1:
        output = module(*moved(inputs, gpus[0]), **moved(module_kwargs, gpus[0]))
        return _delivered(output, gpus[0], output_device)
    shares, options = scatter_kwargs(inputs, module_kwargs, gpus, dim)
    used = gpus[: len(shares)]
    outputs = parallel_apply(replicate(module, used), shares, options, used)
    return gather(outputs, gpus[0] if output_device is None else output_device, dim)


def _delivered(output: Any, gpu: int, output_device: Any) -> Any:
    if output_device is None or index_of(output_device) == gpu:
        return output
    return moved(output, index_of(output_device))


def _gpus(devices: Sequence[Any] | None) -> list[int]:
    count = gotensor.cuda.device_count()
    return list(range(count)) if devices is None or not count else list(map(index_of, devices))


def _require_on(gpu: int, module: Module) -> None:
    device = gotensor.device("cuda", gpu)
    for tensor in itertools.chain(module.parameters(), module.buffers()):
        if tensor.device != device:
            raise RuntimeError(f"DataParallel: the module must be on {device}, not {tensor.device}")
