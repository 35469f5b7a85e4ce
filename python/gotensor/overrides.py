"""Questions about `__torch_function__`, which no tensor here can override."""

from collections.abc import Iterable

from gotensor._C import Tensor
from gotensor._errors import refusing

__all__ = [
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
]


def is_tensor_like(inp: object) -> bool:
    """Whether this is a tensor, or of a class that has a `__torch_function__`."""
    return isinstance(inp, Tensor) or hasattr(type(inp), "__torch_function__")


def has_torch_function_unary(value: object, /) -> bool:
    """Whether this is something other than a tensor that has a `__torch_function__`."""
    return not isinstance(value, Tensor) and is_tensor_like(value)


def has_torch_function(values: Iterable[object], /) -> bool:
    """Whether `has_torch_function_unary` holds for any of these."""
    return any(map(has_torch_function_unary, values))


def has_torch_function_variadic(*values: object) -> bool:
    """`has_torch_function` of the arguments."""
    return has_torch_function(values)


handle_torch_function = refusing("handle_torch_function", "operators can't be overridden")
