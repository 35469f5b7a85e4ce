"""Resizing, cropping, padding and flipping."""

from __future__ import annotations

import operator
import warnings
from typing import Any

from PIL import Image, ImageOps

import gotensor
from gotensor import Tensor
from gotensor.nn import functional as F
from gotensor.vision.transforms._images import (
    BILINEAR,
    Fill,
    Interpolation,
    Picture,
    Size,
    as_float_batch,
    get_image_size,
    height_and_width,
    is_pillow,
    listed,
    pillow_color,
    pillow_filter,
    tensor_filter,
)


def _resized(width: int, height: int, size: Size, max_size: int | None) -> tuple[int, int]:
    sizes = [operator.index(n) for n in listed(size)]
    if len(sizes) == 2 and max_size is None:
        return sizes[1], sizes[0]
    if len(sizes) != 1:
        raise ValueError(f"size must be one number, or two without max_size, got {size!r}")
    short = sizes[0]
    long = int(short * max(width, height) / min(width, height))
    if max_size is not None and max_size <= short:
        raise ValueError(f"max_size must exceed size, got {max_size} and {short}")
    if max_size is not None and long > max_size:
        short, long = int(max_size * short / long), max_size
    return (short, long) if width <= height else (long, short)


def resize(
    img: Picture,
    size: Size,
    interpolation: Interpolation = BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Picture:
    """Resizes to (height, width), or the shorter side to size and the longer to max_size at most.

    A PIL image is always antialiased.
    """
    old_width, old_height = get_image_size(img)
    width, height = _resized(old_width, old_height, size, max_size)
    if (width, height) == (old_width, old_height):
        return img
    if is_pillow(img):
        if antialias is False:
            warnings.warn("antialias=False has no effect on a PIL image", stacklevel=2)
        return img.resize((width, height), pillow_filter(interpolation))
    mode = tensor_filter(interpolation, "nearest", "nearest-exact", "bilinear", "bicubic")
    smooth = bool(antialias) and not mode.startswith("nearest")
    return as_float_batch(
        img, lambda batch: F.interpolate(batch, (height, width), mode=mode, antialias=smooth)
    )


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    """A rectangle of the image. What lies outside it is zero."""
    if is_pillow(img):
        return img.crop((left, top, left + width, top + height))
    inside = img[..., max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    rows, columns = height - inside.size(-2), width - inside.size(-1)
    if rows == columns == 0:
        return inside
    above, before = min(max(-top, 0), rows), min(max(-left, 0), columns)
    return F.pad(inside, [before, columns - before, above, rows - above])


def center_crop(img: Picture, output_size: Size) -> Picture:
    """The middle of the image, padded with zeros if that is too small."""
    height, width = height_and_width(output_size)
    full_width, full_height = get_image_size(img)
    spare = full_height - height, full_width - width
    top, left = (round(n / 2) if n >= 0 else int(n / 2) for n in spare)
    return crop(img, top, left, height, width)


def resized_crop(
    img: Picture,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Size,
    interpolation: Interpolation = BILINEAR,
    antialias: bool | None = True,
) -> Picture:
    """Crops, then resizes."""
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def five_crop(img: Picture, size: Size) -> tuple[Picture, ...]:
    """The top left, top right, bottom left, bottom right and middle."""
    height, width = height_and_width(size)
    bottom, right = room_around(img, height, width)
    corners = (crop(img, top, left, height, width) for top in (0, bottom) for left in (0, right))
    return *corners, center_crop(img, size)


def ten_crop(img: Picture, size: Size, vertical_flip: bool = False) -> tuple[Picture, ...]:
    """The five crops of the image, then those of its mirror image."""
    return five_crop(img, size) + five_crop(vflip(img) if vertical_flip else hflip(img), size)


def room_around(img: Picture, height: int, width: int) -> tuple[int, int]:
    full_width, full_height = get_image_size(img)
    if height > full_height or width > full_width:
        raise ValueError(f"can't crop {height}x{width} from an image of {full_height}x{full_width}")
    return full_height - height, full_width - width


def hflip(img: Picture) -> Picture:
    """Swaps left and right."""
    return img.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if is_pillow(img) else img.flip(-1)


def vflip(img: Picture) -> Picture:
    """Swaps top and bottom."""
    return img.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if is_pillow(img) else img.flip(-2)


def erase(img: Tensor, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Tensor:
    """Sets the h by w rectangle at row i and column j of a tensor to v."""
    if is_pillow(img):
        raise TypeError("erasing needs a tensor: put ToTensor before it")
    result = img if inplace else img.clone()
    result[..., i : i + h, j : j + w] = v
    return result


def pad(img: Picture, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> Picture:
    """Adds a border: of one width, of (sideways, upright), or of (left, top, right, bottom).

    The mode is "constant", "edge", "reflect", or "symmetric", which repeats the edge pixel.
    """
    sides = [int(n) for n in listed(padding)]
    if len(sides) not in (1, 2, 4):
        raise ValueError(f"padding must be 1, 2 or 4 numbers, got {padding!r}")
    left, top, right, bottom = sides * (4 // len(sides))
    if padding_mode == "constant":
        if is_pillow(img):
            return ImageOps.expand(img, (left, top, right, bottom), pillow_color(img, fill))
        if not isinstance(fill, int | float | None):
            raise TypeError(f"a tensor is padded with one number, got {fill!r}")
        return F.pad(img, [left, right, top, bottom], value=float(fill or 0))
    width, height = get_image_size(img)
    columns = _sources(width, left, right, padding_mode)
    rows = _sources(height, top, bottom, padding_mode)
    if not is_pillow(img):
        down, across = (gotensor.tensor(index, device=img.device) for index in (rows, columns))
        return img.index_select(-2, down).index_select(-1, across)
    result = crop(img, -top, -left, len(rows), len(columns))
    for x, source in enumerate(columns):
        if x != source + left:
            result.paste(crop(result, 0, source + left, len(rows), 1), (x, 0))
    for y, source in enumerate(rows):
        if y != source + top:
            result.paste(crop(result, source + top, 0, 1, len(columns)), (0, y))
    return result


def _sources(length: int, before: int, after: int, mode: str) -> list[int]:
    """The position that each pixel of a padded line is copied from. Negative padding crops."""
    kept = list(range(max(-before, 0), length + min(after, 0)))
    if not kept:
        raise ValueError(f"padding of {before} and {after} leaves none of {length} pixels")
    positions = range(-max(before, 0), len(kept) + max(after, 0))
    if mode == "edge":
        return [kept[min(max(at, 0), len(kept) - 1)] for at in positions]
    if mode not in ("reflect", "symmetric"):
        raise ValueError(f"padding_mode is constant, edge, reflect or symmetric, got {mode!r}")
    there_and_back = kept + (kept[::-1] if mode == "symmetric" else kept[-2:0:-1])
    return [there_and_back[at % len(there_and_back)] for at in positions]
