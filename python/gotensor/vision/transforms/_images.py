"""What the transforms ask of an image, which is Pillow's or a tensor of shape (..., C, H, W)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from numbers import Number
from typing import Any

from PIL import Image

import gotensor
from gotensor import Tensor

Picture = Any
Size = int | Sequence[int]
Fill = float | Sequence[float] | str | None


class InterpolationMode(Enum):
    """How to read between pixels. Pillow's constants are accepted in place of these."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation = InterpolationMode | int
NEAREST, BILINEAR = InterpolationMode.NEAREST, InterpolationMode.BILINEAR


def as_mode(interpolation: Interpolation) -> InterpolationMode:
    if isinstance(interpolation, InterpolationMode):
        return interpolation
    if isinstance(interpolation, int):
        return InterpolationMode[Image.Resampling(interpolation).name]
    raise TypeError(f"expected an InterpolationMode or a Pillow constant, got {interpolation!r}")


def pillow_filter(interpolation: Interpolation) -> Any:
    return Image.Resampling[as_mode(interpolation).name.removesuffix("_EXACT")]


def tensor_filter(interpolation: Interpolation, *supported: str) -> str:
    if (name := as_mode(interpolation).value) not in supported:
        raise ValueError(f"for a tensor, interpolation must be one of {supported}, got {name!r}")
    return name


def is_pillow(img: Picture) -> bool:
    """Tells the two kinds of image apart, and refuses anything else."""
    if isinstance(img, Image.Image):
        return True
    if not isinstance(img, Tensor):
        raise TypeError(f"expected a PIL image or a tensor, got {type(img).__name__}")
    if img.dim() < 2:
        raise TypeError(f"an image has at least 2 dimensions, got shape {list(img.shape)}")
    return False


def get_dimensions(img: Picture) -> list[int]:
    """The channels, height and width."""
    if is_pillow(img):
        return [len(img.getbands()), img.height, img.width]
    return [1, *img.shape][-3:]


def get_image_size(img: Picture) -> list[int]:
    """The width and height."""
    _, height, width = get_dimensions(img)
    return [width, height]


def get_image_num_channels(img: Picture) -> int:
    """The number of channels."""
    return get_dimensions(img)[0]


def listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, Number) else list(value)


def pair(name: str, value: Any) -> tuple[Any, Any]:
    if len(values := listed(value)) not in (1, 2):
        raise ValueError(f"{name} must be one number or two, got {value!r}")
    return values[0], values[-1]


def height_and_width(size: Size) -> tuple[int, int]:
    height, width = pair("size", size)
    return int(height), int(width)


def per_channel(img: Picture, fill: Fill) -> list[float]:
    channels, values = get_image_num_channels(img), listed(fill or 0)
    if len(values) not in (1, channels):
        raise ValueError(f"fill has {len(values)} values, but the image has {channels} channels")
    return values * (channels // len(values))


def pillow_color(img: Picture, fill: Fill) -> Any:
    if isinstance(fill, str):
        return fill
    values = per_channel(img, fill)
    color = tuple(values if img.mode == "F" else map(int, values))
    return color if len(color) > 1 else color[0]


def white(dtype: gotensor.dtype) -> int:
    return 1 if dtype.is_floating_point else gotensor.iinfo(dtype).max


def as_float_batch(img: Tensor, work: Callable[[Tensor], Tensor]) -> Tensor:
    """Runs work on floats of shape (N, C, H, W), and restores img's dtype and leading shape."""
    batch = img.reshape(-1, *get_dimensions(img))
    result = work(batch if img.dtype in (gotensor.float32, gotensor.float64) else batch.float())
    if not img.is_floating_point():
        result = result.round()
    if img.dtype is gotensor.uint8:
        result = result.clamp(0, 255)
    return result.to(img.dtype).reshape(*img.shape[:-2], *result.shape[-2:])
