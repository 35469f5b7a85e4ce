"""Between Pillow's images, arrays and tensors, and between ranges of values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

import gotensor
from gotensor import Tensor
from gotensor.vision.transforms._images import Picture, white

# By channels and dtype. The first is the default.
_MODES = {
    (1, gotensor.uint8): ("L",),
    (1, gotensor.int16): ("I;16",),
    (1, gotensor.uint16): ("I;16",),
    (1, gotensor.int32): ("I",),
    (1, gotensor.float32): ("F",),
    (2, gotensor.uint8): ("LA",),
    (3, gotensor.uint8): ("RGB", "YCbCr", "HSV"),
    (4, gotensor.uint8): ("RGBA", "CMYK", "RGBX"),
}


def _channels_first(array: Any) -> Tensor:
    if array.ndim not in (2, 3):
        raise ValueError(f"an image array has shape (H, W) or (H, W, C), got {array.shape}")
    # The copy also takes the flipped and read-only arrays that a tensor can't share.
    pixels = gotensor.from_numpy(np.array(array, order="C"))
    return pixels.unsqueeze(0) if array.ndim == 2 else pixels.permute(2, 0, 1)


def pil_to_tensor(pic: Picture) -> Tensor:
    """A copy of a PIL image's values, of shape (C, H, W)."""
    if not isinstance(pic, Image.Image):
        raise TypeError(f"expected a PIL image, got {type(pic).__name__}")
    if pic.mode == "1":
        return pil_to_tensor(pic.convert("L")).bool()
    return _channels_first(np.asarray(pic, np.uint16 if pic.mode.startswith("I;16") else None))


def to_tensor(pic: Picture) -> Tensor:
    """A PIL image or an (H, W, C) array as a (C, H, W) tensor. Bytes become floats in [0, 1]."""
    if isinstance(pic, Image.Image):
        pixels = pil_to_tensor(pic.convert("L") if pic.mode == "1" else pic)
    elif isinstance(pic, np.ndarray):
        pixels = _channels_first(pic)
    else:
        raise TypeError(f"expected a PIL image or a NumPy array, got {type(pic).__name__}")
    if pixels.dtype is not gotensor.uint8:
        return pixels.contiguous()
    return pixels.contiguous().to(gotensor.get_default_dtype()).div_(255)


def to_pil_image(pic: Picture, mode: str | None = None) -> Picture:
    """A (C, H, W) tensor or an (H, W, C) array as a PIL image.

    Floats in [0, 1] become bytes, unless the mode is "F".
    """
    if isinstance(pic, np.ndarray):
        pic = _channels_first(pic)
    if not isinstance(pic, Tensor):
        raise TypeError(f"expected a tensor or a NumPy array, got {type(pic).__name__}")
    pixels = pic.detach().cpu()[(None,) * (pic.dim() == 2)]
    if pixels.dim() != 3 or pixels.size(0) > 4:
        raise ValueError(f"expected one image of up to 4 channels, got shape {list(pic.shape)}")
    if pixels.is_floating_point() and mode != "F":
        pixels = pixels.mul(255).to(gotensor.uint8)
    channels, height, width = pixels.shape
    if (modes := _MODES.get((channels, pixels.dtype))) is None:
        raise TypeError(f"Pillow has no mode for {channels} channels of {pixels.dtype}")
    if mode not in (None, *modes):
        raise ValueError(f"{channels} channels of {pixels.dtype} need a mode in {modes}: {mode!r}")
    data = pixels.permute(1, 2, 0).contiguous().numpy().tobytes()
    return Image.frombytes(mode or modes[0], (width, height), data)


def convert_image_dtype(image: Tensor, dtype: gotensor.dtype = gotensor.float32) -> Tensor:
    """Changes the dtype, and rescales: white is 1 in floats, and an integer type's maximum."""
    if not isinstance(image, Tensor):
        raise TypeError(f"expected a tensor, got {type(image).__name__}")
    old, new = white(image.dtype), white(dtype)
    if old == new:
        return image.to(dtype)
    if dtype.is_floating_point:
        return image.to(dtype) / float(old)
    if image.is_floating_point():
        if dtype.itemsize >= image.dtype.itemsize:
            raise RuntimeError(f"{image.dtype} is too coarse to be scaled to {dtype}")
        # Each level gets an equal share of [0, 1], and 1 itself stays in the last.
        levels = image.mul(new + 0.999)
        # In float32, that factor for uint16 rounds up to 65536.
        return (levels.clamp_max(new) if dtype is gotensor.uint16 else levels).to(dtype)
    if old > new:
        return image.div((old + 1) // (new + 1), rounding_mode="floor").to(dtype)
    return image.to(dtype) * ((new + 1) // (old + 1))


def _for_channels(values: Tensor, channels: int) -> Tensor:
    """The means or deviations, of shape (N, 1, 1), that an image of so many channels uses."""
    if len(values) not in (1, channels):
        raise RuntimeError(
            f"Normalize has {len(values)} values for an image of {channels} channel(s): give one "
            f"for each channel. torchvision 0.2.1 ignored the rest, as --legacy does"
        )
    return values


def normalize(
    tensor: Tensor, mean: Sequence[float], std: Sequence[float], inplace: bool = False
) -> Tensor:
    """Subtracts each channel's mean, and divides by its standard deviation."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        kind = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
        raise TypeError(f"Normalize needs a tensor of floats, got {kind}: put ToTensor before it")
    if tensor.dim() < 3:
        raise ValueError(f"Normalize needs a shape of (..., C, H, W), got {list(tensor.shape)}")
    shift, scale = _statistic(mean, tensor), _statistic(std, tensor)
    if not scale.all():
        raise ValueError(f"Normalize would divide by zero: std is {std} in {tensor.dtype}")
    return (tensor if inplace else tensor.clone()).sub_(shift).div_(scale)


def _statistic(given: Any, image: Tensor) -> Tensor:
    values = gotensor.as_tensor(given, dtype=image.dtype, device=image.device)
    return _for_channels(values.view(-1, 1, 1), image.size(-3)) if values.dim() == 1 else values
