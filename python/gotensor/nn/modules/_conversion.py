"""The conversions that Module.to and its kin apply to each tensor."""

from collections.abc import Callable
from typing import Any

import gotensor
from gotensor import __future__ as future
from gotensor._C import Tensor
from gotensor.nn.parameter import Parameter, is_lazy
from gotensor.utils._swap import swap_tensors


def _converted(tensor: Any, convert: Callable[[Tensor], Tensor]) -> Any:
    """Converts a parameter, with its gradient, or a lazy buffer: in place where it can be."""
    gradient, data = tensor.grad, convert(tensor)
    swaps = future.get_swap_module_params_on_conversion()
    replaces = future.get_overwrite_module_params_on_conversion() and not swaps
    if data.is_meta == tensor.is_meta and (is_lazy(tensor) or not replaces):
        tensor.data = data
        if gradient is not None:
            gradient.data = convert(gradient)
        return tensor
    if is_lazy(tensor):
        return type(tensor)(tensor.requires_grad, data.device, data.dtype)
    moved = Parameter(data, tensor.requires_grad)
    if gradient is not None:
        moved.grad = convert(gradient).requires_grad_(gradient.requires_grad)
    if swaps:
        swap_tensors(tensor, moved)
    return tensor if swaps else moved


def _floats_to(dtype: Any) -> Callable[[Tensor], Tensor]:
    return lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor


def _conversion(*args: Any, **kwargs: Any) -> tuple[Any, Any, bool]:
    """Returns the device, dtype and non_blocking that Module.to's arguments ask for."""
    if "tensor" in kwargs:
        args = (kwargs.pop("tensor"), *args)
    if args and isinstance(args[0], Tensor):
        args = (args[0].device, args[0].dtype, *args[1:])
    elif args and isinstance(args[0], (gotensor.dtype, type)):
        args = (None, *args)

    def to(device: Any = None, dtype: Any = None, non_blocking: bool = False) -> Any:
        if dtype is float:
            dtype = gotensor.float64
        if dtype is not None and not isinstance(dtype, gotensor.dtype):
            raise TypeError(f"Module.to: expected a dtype, got {dtype!r}")
        return None if device is None else gotensor.device(device), dtype, non_blocking

    return to(*args, **kwargs)


def _parse_to(*args: Any, memory_format: Any = None, **kwargs: Any) -> tuple[Any, ...]:
    return *_conversion(*args, **kwargs), memory_format


# Libraries that override Module.to read its arguments by this private name.
gotensor._C._nn._parse_to = _parse_to  # type: ignore[attr-defined]
