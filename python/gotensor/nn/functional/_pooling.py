"""Pooling, and undoing it. The stride is the kernel's size by default."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol, overload

from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect

_Size = int | Sequence[int]


class _MaxPool(Protocol):
    """For type checkers: the result is a tensor unless the indices may be asked for."""

    @overload
    def __call__(
        self,
        input: Tensor,
        kernel_size: _Size,
        stride: _Size | None = ...,
        padding: _Size = ...,
        dilation: _Size = ...,
        ceil_mode: bool = ...,
        return_indices: Literal[False] = ...,
    ) -> Tensor: ...
    @overload
    def __call__(self, *args: Any, return_indices: bool, **kwargs: Any) -> Any: ...


def _max_pool(function: Callable[..., Any]) -> _MaxPool:
    return function


@_max_pool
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
    if is_overridden(input):
        return redirect(max_pool1d, locals())
    window = (kernel_size, stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(_nn.max_pool1d_with_indices(input, *window))
    return _nn.max_pool1d(input, *window)


@_max_pool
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
    if is_overridden(input):
        return redirect(max_pool2d, locals())
    window = (kernel_size, stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(_nn.max_pool2d_with_indices(input, *window))
    return _nn.max_pool2d(input, *window)


@_max_pool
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
    if is_overridden(input):
        return redirect(max_pool3d, locals())
    window = (kernel_size, stride, padding, dilation, ceil_mode)
    if return_indices:
        return tuple(_nn.max_pool3d_with_indices(input, *window))
    return _nn.max_pool3d(input, *window)


def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    dilation: _Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """max_pool1d, always with the places."""
    if is_overridden(input):
        return redirect(max_pool1d_with_indices, locals())
    return max_pool1d(input, kernel_size, stride, padding, dilation, ceil_mode, return_indices=True)


def max_pool2d_with_indices(
    input: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    dilation: _Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """max_pool2d, always with the places."""
    if is_overridden(input):
        return redirect(max_pool2d_with_indices, locals())
    return max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode, return_indices=True)


def max_pool3d_with_indices(
    input: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    dilation: _Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """max_pool3d, always with the places."""
    if is_overridden(input):
        return redirect(max_pool3d_with_indices, locals())
    return max_pool3d(input, kernel_size, stride, padding, dilation, ceil_mode, return_indices=True)


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Puts the results of max_pool1d back in their places, among zeros."""
    if is_overridden(input, indices):
        return redirect(max_unpool1d, locals())
    return _unpool(1, input, indices, (kernel_size, stride, padding), output_size)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Puts the results of max_pool2d back in their places, among zeros."""
    if is_overridden(input, indices):
        return redirect(max_unpool2d, locals())
    return _unpool(2, input, indices, (kernel_size, stride, padding), output_size)


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: _Size,
    stride: _Size | None = None,
    padding: _Size = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Puts the results of max_pool3d back in their places, among zeros."""
    if is_overridden(input, indices):
        return redirect(max_unpool3d, locals())
    return _unpool(3, input, indices, (kernel_size, stride, padding), output_size)


def lp_pool1d(
    input: Tensor,
    norm_type: float,
    kernel_size: _Size,
    stride: _Size | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The root of the sum of powers in each window over the last dimension."""
    if is_overridden(input):
        return redirect(lp_pool1d, locals())
    return _power_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: _Size,
    stride: _Size | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The root of the sum of powers in each window over the last two dimensions."""
    if is_overridden(input):
        return redirect(lp_pool2d, locals())
    return _power_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool3d(
    input: Tensor,
    norm_type: float,
    kernel_size: _Size,
    stride: _Size | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The root of the sum of powers in each window over the last three dimensions."""
    if is_overridden(input):
        return redirect(lp_pool3d, locals())
    return _power_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


def listed(size: Any) -> Any:
    """A size in a range, an array or a tensor as a tuple. One number stays as it is."""
    has_items = getattr(size, "ndim", 1) > 0
    return tuple(size) if has_items and isinstance(size, Iterable) else size


def per_dimension(value: Any, dims: int) -> tuple[Any, ...]:
    """Returns a setting for each dimension, given one for each or one for all."""
    values = tuple(value) if isinstance(value, Iterable) else (value,)
    return values * dims if len(values) == 1 else values


def _unpool(
    dims: int,
    input: Tensor,
    indices: Tensor,
    window: tuple[Any, Any, Any],
    wanted: Sequence[int] | None,
) -> Tensor:
    size, stride, padding = window
    steps = per_dimension(stride or size, dims)
    settings = zip(
        input.shape[-dims:],
        per_dimension(size, dims),
        steps,
        per_dimension(padding, dims),
        strict=True,
    )
    least = [(count - 1) * step + width - 2 * pad for count, width, step, pad in settings]
    if wanted is None:
        return _nn.max_unpool(input, indices, least)
    wanted = wanted[2:] if len(wanted) == dims + 2 else wanted
    if len(wanted) != dims or any(
        abs(n - base) >= step for n, base, step in zip(wanted, least, steps, strict=True)
    ):
        raise ValueError(f"max_unpool: output_size {list(wanted)} isn't within a stride of {least}")
    return _nn.max_unpool(input, indices, wanted)


def _power_pool(
    dims: int, input: Tensor, power: float, size: _Size, stride: _Size | None, ceil_mode: bool
) -> Tensor:
    if power == 0:
        raise ValueError("lp_pool: norm_type can't be 0")
    if math.isinf(power):
        sign, pool = math.copysign(1, power), (max_pool1d, max_pool2d, max_pool3d)[dims - 1]
        return pool(input.abs() * sign, size, stride, ceil_mode=ceil_mode) * sign
    average = (_nn.avg_pool1d, _nn.avg_pool2d, _nn.avg_pool3d)[dims - 1]
    means = average(input.pow(power), size, stride, 0, ceil_mode)
    # The relu gives a window of zeros a gradient of zero, in place of the root's infinite one.
    sums = means.sign() * means.abs().relu() * math.prod(per_dimension(size, dims))
    return sums.pow(1 / power)
