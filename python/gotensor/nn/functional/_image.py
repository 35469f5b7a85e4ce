"""Padding, resizing and warping images, and cutting them into patches."""

import math
import operator
import warnings
from collections.abc import Sequence
from typing import Any

import gotensor
from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect
from gotensor.nn.functional._pooling import listed

_Size = int | Sequence[int]
_Scale = float | Sequence[float]

# For each mode that weighs neighbours: its filter, and how many dimensions it resizes.
_FILTERS = {
    "linear": ("linear", 1),
    "bilinear": ("linear", 2),
    "trilinear": ("linear", 3),
    "bicubic": ("cubic", 2),
    "lanczos": ("lanczos", 2),
}
_AREA_POOLS = (_nn.adaptive_avg_pool1d, _nn.adaptive_avg_pool2d, _nn.adaptive_avg_pool3d)


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Extends the last dimensions. pad holds the amounts before and after each, last first.

    The mode is "constant" (the value, by default 0), "reflect", "replicate" or "circular".
    """
    if is_overridden(input):
        return redirect(globals()["pad"], locals())  # A parameter hides the name.
    # PyTorch's autocast for the CPU lists all of these but reflection in three dimensions.
    in_float32 = mode == "replicate" or (mode == "reflect" and len(pad) < 6)
    if in_float32 and _is_half_on_cpu(input) and gotensor.is_autocast_enabled("cpu"):
        input = input.float()
    return _nn.pad(input, pad, mode, value)


def _is_half_on_cpu(tensor: Tensor) -> bool:
    return tensor.dtype in (gotensor.float16, gotensor.bfloat16) and not tensor.is_cuda


def unfold(
    input: Tensor, kernel_size: _Size, dilation: _Size = 1, padding: _Size = 0, stride: _Size = 1
) -> Tensor:
    """Returns a column for each place of a window, holding every channel's elements there."""
    if is_overridden(input):
        return redirect(unfold, locals())
    return _nn.im2col(input, *map(listed, (kernel_size, dilation, padding, stride)))


def fold(
    input: Tensor,
    output_size: _Size,
    kernel_size: _Size,
    dilation: _Size = 1,
    padding: _Size = 0,
    stride: _Size = 1,
) -> Tensor:
    """Adds up columns, each in the place of an image that unfold would take it from."""
    if is_overridden(input):
        return redirect(fold, locals())
    return _nn.col2im(input, *map(listed, (output_size, kernel_size, dilation, padding, stride)))


def interpolate(
    input: Tensor,
    size: _Size | None = None,
    scale_factor: _Scale | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes the spatial dimensions of a batch to size, or by scale_factor.

    The mode is "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic"
    or "lanczos". align_corners keeps the centres of the corner pixels in place, not their edges.
    recompute_scale_factor samples by the ratio of the sizes. antialias smooths when shrinking.
    """
    if is_overridden(input):
        return redirect(interpolate, locals())
    _check_mode(mode, input.dim() - 2, align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give either size or scale_factor")
    scales = None
    if scale_factor is not None:
        scales = [float(scale) for scale in _per_dimension("scale_factor", scale_factor, input)]
        sizes = [math.floor(n * scale) for n, scale in zip(input.shape[2:], scales, strict=True)]
    elif recompute_scale_factor:
        raise ValueError("interpolate: recompute_scale_factor needs a scale_factor, not a size")
    else:
        sizes = [operator.index(n) for n in _per_dimension("size", size, input)]
    if mode == "area":
        return _AREA_POOLS[len(sizes) - 1](input, sizes)
    kind = _FILTERS[mode][0] if mode in _FILTERS else mode
    scales = None if recompute_scale_factor else scales
    return _nn.interpolate(input, sizes, scales, kind, bool(align_corners), bool(antialias))


def _check_mode(mode: str, dims: int, align_corners: bool | None, antialias: bool) -> None:
    if mode in ("nearest", "nearest-exact", "area"):
        if align_corners is not None:
            raise ValueError(f"interpolate: mode {mode!r} takes no align_corners")
        supported = 1 <= dims <= 3
    else:
        supported = mode in _FILTERS and _FILTERS[mode][1] == dims
    if antialias and not (mode in _FILTERS and dims == 2 and supported):
        raise ValueError("interpolate: antialias is for 'bilinear', 'bicubic' and 'lanczos'")
    if not supported:
        raise NotImplementedError(f"interpolate: no mode {mode!r} for {dims + 2} dimensions")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("interpolate: 'lanczos' needs antialias, and takes no align_corners")


def _per_dimension(name: str, value: Any, input: Tensor) -> Sequence[Any]:
    dims = input.dim() - 2
    if not isinstance(value, list | tuple):
        return [value] * dims
    if len(value) != dims:
        raise ValueError(
            f"interpolate: shape {list(input.shape)} has {dims} spatial dimensions, "
            f"but {name} is {value}"
        )
    return value


def upsample(
    input: Tensor,
    size: _Size | None = None,
    scale_factor: _Scale | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """The old name of interpolate."""
    _warn_of_old_name("upsample")
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(
    input: Tensor, size: _Size | None = None, scale_factor: _Scale | None = None
) -> Tensor:
    """The old name of interpolate with the mode "nearest"."""
    _warn_of_old_name("upsample_nearest")
    return interpolate(input, size, scale_factor)


def upsample_bilinear(
    input: Tensor, size: _Size | None = None, scale_factor: _Scale | None = None
) -> Tensor:
    """The old name of interpolate with the mode "bilinear" and aligned corners."""
    _warn_of_old_name("upsample_bilinear")
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)


def _warn_of_old_name(name: str) -> None:
    warnings.warn(f"{name} is an old name: use interpolate", stacklevel=3)


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Reads each image at its grid's points (x, y[, z]), which span it from -1 to 1.

    The mode is "bilinear", "nearest" or "bicubic". Beyond the edges lie "zeros", the "border" or
    a "reflection". With align_corners, -1 and 1 are the centres of the corner pixels.
    """
    if is_overridden(input, grid):
        return redirect(grid_sample, locals())
    return _nn.grid_sample(input, grid, mode, padding_mode, _aligns(align_corners))


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """Returns the grid with which grid_sample warps a batch of that size by affine matrices."""
    if is_overridden(theta):
        return redirect(affine_grid, locals())
    return gotensor.affine_grid_generator(theta, size, _aligns(align_corners))


def _aligns(align_corners: bool | None) -> bool:
    if align_corners is None:
        message = "align_corners is taken as False; programs for PyTorch before 1.3 need True"
        warnings.warn(message, stacklevel=3)
    return bool(align_corners)
