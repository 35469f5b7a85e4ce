"""Transforms that draw nothing. The functions that they call describe their arguments."""

from __future__ import annotations

from collections.abc import Sequence

import gotensor
from gotensor import Tensor
from gotensor.vision.transforms import functional as F
from gotensor.vision.transforms._base import Transform
from gotensor.vision.transforms._images import (
    BILINEAR,
    Fill,
    Interpolation,
    Picture,
    Size,
    as_mode,
    height_and_width,
)


class ToTensor:
    """Makes a (C, H, W) tensor of a PIL image or an array. Bytes become floats in [0, 1]."""

    def __call__(self, pic: Picture) -> Tensor:
        return F.to_tensor(pic)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class PILToTensor:
    """Makes a (C, H, W) tensor of a PIL image's own values."""

    def __call__(self, pic: Picture) -> Tensor:
        return F.pil_to_tensor(pic)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ToPILImage:
    """Makes a PIL image of a tensor or an array."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def __call__(self, pic: Picture) -> Picture:
        return F.to_pil_image(pic, self.mode)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({f'mode={self.mode}' if self.mode else ''})"


class ConvertImageDtype(Transform):
    """Changes a tensor's dtype, and rescales its values to suit."""

    def __init__(self, dtype: gotensor.dtype) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, image: Tensor) -> Tensor:
        return F.convert_image_dtype(image, self.dtype)


class Normalize(Transform):
    """Subtracts each channel's mean, and divides by its standard deviation."""

    _shown = "mean std"

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = mean, std, inplace

    def forward(self, tensor: Tensor) -> Tensor:
        return F.normalize(tensor, self.mean, self.std, self.inplace)


class Resize(Transform):
    """Resizes to (height, width), or the shorter side to one number."""

    _shown = "size interpolation max_size antialias"

    def __init__(
        self,
        size: Size,
        interpolation: Interpolation = BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size, self.interpolation = size, as_mode(interpolation)
        self.max_size, self.antialias = max_size, antialias

    def forward(self, img: Picture) -> Picture:
        return F.resize(img, self.size, self.interpolation, self.max_size, self.antialias)


Scale = Resize


class Pad(Transform):
    """Adds a border."""

    _shown = "padding fill padding_mode"

    def __init__(self, padding: Size, fill: Fill = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def forward(self, img: Picture) -> Picture:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class _Crop(Transform):
    _shown = "size"

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = height_and_width(size)


class CenterCrop(_Crop):
    """Keeps the middle."""

    def forward(self, img: Picture) -> Picture:
        return F.center_crop(img, self.size)


class FiveCrop(_Crop):
    """Gives the four corners and the middle."""

    def forward(self, img: Picture) -> tuple[Picture, ...]:
        return F.five_crop(img, self.size)


class TenCrop(_Crop):
    """Gives the five crops of the image, then those of its mirror image."""

    _shown = "size vertical_flip"

    def __init__(self, size: Size, vertical_flip: bool = False) -> None:
        super().__init__(size)
        self.vertical_flip = vertical_flip

    def forward(self, img: Picture) -> tuple[Picture, ...]:
        return F.ten_crop(img, self.size, self.vertical_flip)


class Grayscale(Transform):
    """Turns colours into greys, in one channel or three."""

    _shown = "num_output_channels"

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def forward(self, img: Picture) -> Picture:
        return F.rgb_to_grayscale(img, self.num_output_channels)
