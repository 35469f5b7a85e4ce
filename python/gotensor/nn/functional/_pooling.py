"""Max pooling. The stride is the kernel's size by default."""

from collections.abc import Sequence
from typing import Any

from gotensor._C import Tensor, _nn

_Size = int | Sequence[int]


def max_pool1d(
    input: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    dilation: _Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window over the last dimension, with its place if asked."""
    window = (kernel_size, stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(_nn.max_pool1d_with_indices(input, *window))
    return _nn.max_pool1d(input, *window)


def max_pool2d(
    input: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    dilation: _Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window over the last two dimensions, with its place if asked."""
    window = (kernel_size, stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(_nn.max_pool2d_with_indices(input, *window))
    return _nn.max_pool2d(input, *window)


def max_pool3d(
    input: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    dilation: _Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window over the last three dimensions, with its place if asked."""
    window = (kernel_size, stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(_nn.max_pool3d_with_indices(input, *window))
    return _nn.max_pool3d(input, *window)
