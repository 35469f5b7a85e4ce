"""Rotations and other affine maps."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PIL import Image

import gotensor
from gotensor import Tensor
from gotensor.nn import functional as F
from gotensor.vision.transforms._images import (
    NEAREST,
    Fill,
    Interpolation,
    Picture,
    as_float_batch,
    get_image_size,
    is_pillow,
    listed,
    pair,
    per_channel,
    pillow_color,
    pillow_filter,
    tensor_filter,
)

_Point = Sequence[float]


def rotate(
    img: Picture,
    angle: float,
    interpolation: Interpolation = NEAREST,
    expand: bool = False,
    center: _Point | None = None,
    fill: Fill = None,
    *,
    resample: Interpolation | None = None,
) -> Picture:
    """Turns anticlockwise by degrees. `expand` makes room for the corners.

    `resample` is the old name of `interpolation`.
    """
    interpolation = interpolation if resample is None else resample
    if is_pillow(img):
        color = pillow_color(img, fill)
        return img.rotate(angle, pillow_filter(interpolation), expand, center, fillcolor=color)
    matrix = _backwards(_from_middle(img, center), -angle, (0, 0), 1, (0, 0))
    size = _enclosing(matrix, *get_image_size(img)) if expand else get_image_size(img)
    return _sample(img, matrix, size, interpolation, fill)


def affine(
    img: Picture,
    angle: float,
    translate: _Point,
    scale: float,
    shear: float | _Point,
    interpolation: Interpolation = NEAREST,
    fill: Fill = None,
    center: _Point | None = None,
    *,
    resample: Interpolation | None = None,
    fillcolor: Fill = None,
) -> Picture:
    """Shears along x and y, turns clockwise, scales, then moves by pixels. Angles are degrees.

    `resample` and `fillcolor` are the old names of `interpolation` and `fill`.
    """
    interpolation = interpolation if resample is None else resample
    fill = fill if fillcolor is None else fillcolor
    if scale <= 0:
        raise ValueError(f"scale must be positive, got {scale}")
    if len(translate) != 2:
        raise ValueError(f"translate must be two numbers, got {translate!r}")
    shears = pair("shear", shear) if isinstance(shear, Sequence) else (*listed(shear), 0)
    size = get_image_size(img)
    if not is_pillow(img):
        matrix = _backwards(_from_middle(img, center), angle, translate, scale, shears)
        return _sample(img, matrix, size, interpolation, fill)
    pivot = (size[0] / 2, size[1] / 2) if center is None else center
    matrix = _backwards(pivot, angle, translate, scale, shears)
    resampling, color = pillow_filter(interpolation), pillow_color(img, fill)
    return img.transform(img.size, Image.Transform.AFFINE, matrix, resampling, fillcolor=color)


def _from_middle(img: Tensor, point: _Point | None) -> _Point:
    if point is None:
        return 0, 0
    return [at - length / 2 for at, length in zip(point, get_image_size(img), strict=True)]


def _backwards(
    pivot: _Point, angle: float, shift: _Point, scale: float, shear: _Point
) -> list[float]:
    """The two rows of the matrix that takes a point of the result to its source."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    lean_x, lean_y = (math.tan(math.radians(degrees)) for degrees in shear)
    # Turn back, then undo the shear along y, then that along x.
    y_row = lean_y * cos - sin, lean_y * sin + cos
    x_row = cos + lean_x * y_row[0], sin + lean_x * y_row[1]
    matrix = []
    for row, origin in zip((x_row, y_row), pivot, strict=True):
        a, b = row[0] / scale, row[1] / scale
        matrix += [a, b, origin - (a * (pivot[0] + shift[0]) + b * (pivot[1] + shift[1]))]
    return matrix


def _enclosing(matrix: list[float], width: int, height: int) -> list[int]:
    sizes = []
    for (a, b, offset), length in ((matrix[:3], width), (matrix[3:], height)):
        middle = offset + length / 2
        # The margin keeps rounding error from adding a pixel at right angles.
        reach = (abs(a) * width + abs(b) * height) / 2 - 1e-4
        sizes.append(math.ceil(middle + reach) - math.floor(middle - reach))
    return sizes


def _grid(batch: Tensor, matrix: list[float], size: Sequence[int]) -> Tensor:
    """Where each pixel of the result lies in the batch, which spans -1 to 1."""
    xs, ys = (batch.new_tensor([at - (n - 1) / 2 for at in range(n)]) for n in size)
    x, y = gotensor.meshgrid(xs, ys, indexing="xy")
    points = gotensor.stack([x, y, gotensor.ones_like(x)], -1)
    halves = batch.new_tensor(get_image_size(batch)) / 2
    return (points @ (batch.new_tensor(matrix).view(2, 3).t() / halves)).expand(
        len(batch), -1, -1, 2
    )


def _sample(
    img: Tensor, matrix: list[float], size: Sequence[int], interpolation: Interpolation, fill: Fill
) -> Tensor:
    mode = tensor_filter(interpolation, "nearest", "bilinear")

    def work(batch: Tensor) -> Tensor:
        grid = _grid(batch, matrix, size)
        result = F.grid_sample(batch, grid, mode, align_corners=False)
        if fill is None:
            return result
        covered = F.grid_sample(gotensor.ones_like(batch[:, :1]), grid, mode, align_corners=False)
        color = batch.new_tensor(per_channel(img, fill)).view(-1, 1, 1)
        return result * covered + color * (1 - covered)

    return as_float_batch(img, work)
