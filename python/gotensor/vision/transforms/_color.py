"""Changes of brightness, colour and sharpness."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageEnhance

import gotensor
from gotensor import Tensor
from gotensor.nn import functional as F
from gotensor.vision.transforms._conversion import convert_image_dtype, pil_to_tensor, to_pil_image
from gotensor.vision.transforms._images import (
    Picture,
    Size,
    as_float_batch,
    get_image_num_channels,
    is_pillow,
    pair,
    white,
)


def _is_grey(img: Tensor) -> bool:
    if (channels := get_image_num_channels(img)) not in (1, 3):
        raise TypeError(f"expected an image of 1 or 3 channels, got shape {list(img.shape)}")
    return channels == 1


def rgb_to_grayscale(img: Picture, num_output_channels: int = 1) -> Picture:
    """The luma of ITU-R 601, in one channel or three. A grey tensor keeps its one."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, got {num_output_channels}")
    if is_pillow(img):
        return img.convert("L") if num_output_channels == 1 else img.convert("L").convert("RGB")
    if _is_grey(img):
        return img.clone()
    red, green, blue = img.split(1, -3)
    luma = (red * 0.2989 + green * 0.587 + blue * 0.114).to(img.dtype)
    return luma if num_output_channels == 1 else luma.expand(*img.shape[:-3], 3, -1, -1)


to_grayscale = rgb_to_grayscale


def _check_factor(name: str, factor: float) -> None:
    if factor < 0:
        raise ValueError(f"{name} can't be negative, got {factor}")


def _away_from(neutral: Any, img: Tensor, factor: float) -> Tensor:
    mixed = img * float(factor) + neutral * (1.0 - factor)
    return mixed.clamp(0, white(img.dtype)).to(img.dtype)


def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    """0 gives black, and 1 the image."""
    _check_factor("brightness_factor", brightness_factor)
    if is_pillow(img):
        return ImageEnhance.Brightness(img).enhance(brightness_factor)
    return _away_from(0, img, brightness_factor)


def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    """0 gives the mean grey, and 1 the image."""
    _check_factor("contrast_factor", contrast_factor)
    if is_pillow(img):
        return ImageEnhance.Contrast(img).enhance(contrast_factor)
    luma = rgb_to_grayscale(img)
    mean = (luma if luma.is_floating_point() else luma.float()).mean((-2, -1), keepdim=True)
    return _away_from(mean, img, contrast_factor)


def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    """0 gives greys, and 1 the image."""
    _check_factor("saturation_factor", saturation_factor)
    if is_pillow(img):
        return ImageEnhance.Color(img).enhance(saturation_factor)
    return img if _is_grey(img) else _away_from(rgb_to_grayscale(img), img, saturation_factor)


def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    """Turns the colour wheel by up to half a turn either way."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor must lie in [-0.5, 0.5], got {hue_factor}")
    if not is_pillow(img):
        if _is_grey(img):
            return img
        return convert_image_dtype(_turn_hue(convert_image_dtype(img), hue_factor), img.dtype)
    if img.mode in ("1", "L", "I", "F"):
        return img
    hue, *others = img.convert("HSV").split()
    turned = hue.point([(level + int(hue_factor * 255)) % 256 for level in range(256)])
    return Image.merge("HSV", (turned, *others)).convert(img.mode)


def _turn_hue(rgb: Tensor, turns: float) -> Tensor:
    red, green, blue = rgb.split(1, -3)
    value = rgb.amax(-3, keepdim=True)
    chroma = value - rgb.amin(-3, keepdim=True)
    divisor = chroma.masked_fill(chroma == 0, 1)
    # The hue, in sixths of a turn from red.
    hue = gotensor.where(value == green, (blue - red) / divisor + 2, (red - green) / divisor + 4)
    hue = gotensor.where(value == red, (green - blue) / divisor, hue) + 6 * turns
    phase = (hue + rgb.new_tensor([5, 3, 1]).view(3, 1, 1)).remainder(6)
    return value - chroma * gotensor.minimum(phase, 4 - phase).clamp(0, 1)


def adjust_gamma(img: Picture, gamma: float, gain: float = 1) -> Picture:
    """Raises values in [0, 1] to the power gamma, and multiplies them by gain."""
    _check_factor("gamma", gamma)
    if is_pillow(img):
        levels = [int(255.999 * gain * (level / 255) ** gamma) for level in range(256)]
        return img.convert("RGB").point(levels * 3).convert(img.mode)
    values = img if img.is_floating_point() else convert_image_dtype(img)
    return convert_image_dtype((values**gamma * gain).clamp(0, 1), img.dtype)


def gaussian_blur(
    img: Picture, kernel_size: Size, sigma: float | Sequence[float] | None = None
) -> Picture:
    """Blurs, reflecting at the edges. Pairs are (x, y); sigma by default grows with the kernel."""
    if is_pillow(img):
        return to_pil_image(gaussian_blur(pil_to_tensor(img), kernel_size, sigma), img.mode)
    sizes = pair("kernel_size", kernel_size)
    sigmas = [0.15 * n + 0.35 for n in sizes] if sigma is None else pair("sigma", sigma)
    if any(n < 1 or n % 2 == 0 for n in sizes) or min(sigmas) <= 0:
        raise ValueError(f"kernel_size must be odd and sigma positive, got {sizes} and {sigmas}")

    def work(batch: Tensor) -> Tensor:
        across, down = (_bell(batch, n, s) for n, s in zip(sizes, sigmas, strict=True))
        kernel = gotensor.outer(down, across).expand(batch.size(1), 1, -1, -1)
        padded = F.pad(batch, [sizes[0] // 2] * 2 + [sizes[1] // 2] * 2, mode="reflect")
        return F.conv2d(padded, kernel, groups=batch.size(1))

    return as_float_batch(img, work)


def _bell(like: Tensor, size: int, sigma: float) -> Tensor:
    offsets = like.new_tensor(range(-(size // 2), size // 2 + 1))
    return ((offsets / sigma) ** 2 / -2).softmax(0)
