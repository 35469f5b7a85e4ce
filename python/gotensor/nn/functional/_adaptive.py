"""Pooling to a given size. Where that holds None, the dimension keeps its size."""

from collections.abc import Sequence
from typing import Any

import gotensor
from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect
from gotensor.nn.functional._pooling import listed, per_dimension

_Size = int | Sequence[int]
_Output = int | Sequence[int | None]
_Ratio = float | Sequence[float]


def adaptive_avg_pool2d(input: Tensor, output_size: _Output) -> Tensor:
    """The means of windows spread evenly over the last two dimensions."""
    if is_overridden(input):
        return redirect(adaptive_avg_pool2d, locals())
    return _nn.adaptive_avg_pool2d(input, _filled_in(output_size, input))


def adaptive_avg_pool3d(input: Tensor, output_size: _Output) -> Tensor:
    """The means of windows spread evenly over the last three dimensions."""
    if is_overridden(input):
        return redirect(adaptive_avg_pool3d, locals())
    return _nn.adaptive_avg_pool3d(input, _filled_in(output_size, input))


def adaptive_max_pool1d(input: Tensor, output_size: _Output, return_indices: bool = False) -> Any:
    """The maxima of windows spread evenly over the last dimension, and places if asked."""
    if is_overridden(input):
        return redirect(adaptive_max_pool1d, locals())
    values, indices = _nn.adaptive_max_pool1d(input, _filled_in(output_size, input))
    return (values, indices) if return_indices else values


def adaptive_max_pool1d_with_indices(
    input: Tensor, output_size: _Output, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """adaptive_max_pool1d, always with the places."""
    if is_overridden(input):
        return redirect(adaptive_max_pool1d_with_indices, locals())
    return adaptive_max_pool1d(input, output_size, True)


def adaptive_max_pool2d(input: Tensor, output_size: _Output, return_indices: bool = False) -> Any:
    """The maxima of windows spread evenly over the last two dimensions, and places if asked."""
    if is_overridden(input):
        return redirect(adaptive_max_pool2d, locals())
    values, indices = _nn.adaptive_max_pool2d(input, _filled_in(output_size, input))
    return (values, indices) if return_indices else values


def adaptive_max_pool2d_with_indices(
    input: Tensor, output_size: _Output, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """adaptive_max_pool2d, always with the places."""
    if is_overridden(input):
        return redirect(adaptive_max_pool2d_with_indices, locals())
    return adaptive_max_pool2d(input, output_size, True)


def adaptive_max_pool3d(input: Tensor, output_size: _Output, return_indices: bool = False) -> Any:
    """The maxima of windows spread evenly over the last three dimensions, and places if asked."""
    if is_overridden(input):
        return redirect(adaptive_max_pool3d, locals())
    values, indices = _nn.adaptive_max_pool3d(input, _filled_in(output_size, input))
    return (values, indices) if return_indices else values


def adaptive_max_pool3d_with_indices(
    input: Tensor, output_size: _Output, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """adaptive_max_pool3d, always with the places."""
    if is_overridden(input):
        return redirect(adaptive_max_pool3d_with_indices, locals())
    return adaptive_max_pool3d(input, output_size, True)


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: _Size,
    output_size: _Size | None = None,
    output_ratio: _Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Max pooling over the last two dimensions with random steps, to a size or by a ratio."""
    if is_overridden(input, _random_samples):
        return redirect(fractional_max_pool2d, locals())
    size, samples = _fractions(2, input, output_size, output_ratio, _random_samples)
    values, indices = _nn.fractional_max_pool2d(input, kernel_size, size, samples)
    return (values, indices) if return_indices else values


def fractional_max_pool2d_with_indices(
    input: Tensor,
    kernel_size: _Size,
    output_size: _Size | None = None,
    output_ratio: _Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """fractional_max_pool2d, always with the places."""
    if is_overridden(input, _random_samples):
        return redirect(fractional_max_pool2d_with_indices, locals())
    return fractional_max_pool2d(
        input, kernel_size, output_size, output_ratio, True, _random_samples
    )


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: _Size,
    output_size: _Size | None = None,
    output_ratio: _Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Max pooling over the last three dimensions with random steps, to a size or by a ratio."""
    if is_overridden(input, _random_samples):
        return redirect(fractional_max_pool3d, locals())
    size, samples = _fractions(3, input, output_size, output_ratio, _random_samples)
    values, indices = _nn.fractional_max_pool3d(input, kernel_size, size, samples)
    return (values, indices) if return_indices else values


def fractional_max_pool3d_with_indices(
    input: Tensor,
    kernel_size: _Size,
    output_size: _Size | None = None,
    output_ratio: _Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """fractional_max_pool3d, always with the places."""
    if is_overridden(input, _random_samples):
        return redirect(fractional_max_pool3d_with_indices, locals())
    return fractional_max_pool3d(
        input, kernel_size, output_size, output_ratio, True, _random_samples
    )


def _filled_in(size: _Output, input: Tensor) -> _Size:
    if not isinstance(size := listed(size), Sequence):
        return size
    if input.dim() <= len(size):
        raise ValueError(f"adaptive pooling: shape {list(input.shape)} has no room for {size}")
    return [input.size(dim) if n is None else n for dim, n in enumerate(size, -len(size))]


def _fractions(
    dims: int, input: Tensor, size: _Size | None, ratio: _Ratio | None, samples: Tensor | None
) -> tuple[_Size, Tensor]:
    """Returns the output's size, and the draws that choose each channel's steps."""
    if size is None:
        if ratio is None:
            raise ValueError("fractional_max_pool: give output_size or output_ratio")
        ratios = zip(input.shape[-dims:], per_dimension(ratio, dims), strict=True)
        size = [int(n * share) for n, share in ratios]
    if samples is None:
        shape = (len(input) if input.dim() > dims + 1 else 1, input.size(-dims - 1), dims)
        samples = gotensor.rand(shape, dtype=input.dtype, device=input.device)
    return size, samples
