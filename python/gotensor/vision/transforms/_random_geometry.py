"""Transforms that flip, cut or turn an image at random."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import gotensor
from gotensor import Tensor
from gotensor.vision.transforms import functional as F
from gotensor.vision.transforms._base import Transform, chance, interval, uniform, up_to
from gotensor.vision.transforms._framing import room_around
from gotensor.vision.transforms._images import (
    BILINEAR,
    NEAREST,
    Fill,
    Interpolation,
    Picture,
    Size,
    as_mode,
    height_and_width,
    is_pillow,
    listed,
    per_channel,
)

_Pair = Sequence[float]
_Box = tuple[int, int, int, int]


class _Flip(Transform):
    _shown = "p"

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p


class RandomHorizontalFlip(_Flip):
    """Swaps left and right with probability p."""

    def forward(self, img: Picture) -> Picture:
        return F.hflip(img) if chance() < self.p else img


class RandomVerticalFlip(_Flip):
    """Swaps top and bottom with probability p."""

    def forward(self, img: Picture) -> Picture:
        return F.vflip(img) if chance() < self.p else img


class RandomCrop(Transform):
    """Pads, then crops at a random place. `pad_if_needed` pads an image that is still too small."""

    _shown = "size padding"

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size, self.padding, self.pad_if_needed = height_and_width(size), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    @staticmethod
    def get_params(img: Picture, output_size: Sequence[int]) -> _Box:
        """Draws the top, left, height and width."""
        height, width = output_size
        rows, columns = room_around(img, height, width)
        top, left = (up_to(rows), up_to(columns)) if rows or columns else (0, 0)
        return top, left, height, width

    def forward(self, img: Picture) -> Picture:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            width, height = F.get_image_size(img)
            lacking = max(self.size[1] - width, 0), max(self.size[0] - height, 0)
            img = F.pad(img, lacking, self.fill, self.padding_mode)
        return F.crop(img, *self.get_params(img, self.size))


def _rectangles(area: int, scale: _Pair, ratio: _Pair) -> Iterator[tuple[int, int]]:
    """Ten tries at a pair of sides, with a share of the area and a ratio within the bounds."""
    logs = gotensor.tensor([float(bound) for bound in ratio], device="cpu").log().tolist()
    for _ in range(10):
        share = area * uniform(*scale)
        aspect = gotensor.empty(1, device="cpu").uniform_(*logs).exp().item()
        yield round(math.sqrt(share * aspect)), round(math.sqrt(share / aspect))


class RandomResizedCrop(Transform):
    """Crops a share `scale` of the area, with a `ratio` of width to height, and resizes it."""

    def __init__(
        self,
        size: Size,
        scale: _Pair = (0.08, 1.0),
        ratio: _Pair = (3 / 4, 4 / 3),
        interpolation: Interpolation = BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size, self.scale, self.ratio = height_and_width(size), scale, ratio
        self.interpolation, self.antialias = as_mode(interpolation), antialias

    @staticmethod
    def get_params(img: Picture, scale: _Pair, ratio: _Pair) -> _Box:
        """Draws the top, left, height and width. If no try fits, it takes the middle."""
        full_width, full_height = F.get_image_size(img)
        for width, height in _rectangles(full_width * full_height, scale, ratio):
            if 0 < width <= full_width and 0 < height <= full_height:
                return up_to(full_height - height), up_to(full_width - width), height, width
        height = min(full_height, round(full_width / min(ratio)))
        width = min(full_width, round(full_height * max(ratio)))
        return (full_height - height) // 2, (full_width - width) // 2, height, width

    def forward(self, img: Picture) -> Picture:
        box = self.get_params(img, self.scale, self.ratio)
        return F.resized_crop(img, *box, self.size, self.interpolation, self.antialias)

    def extra_repr(self) -> str:
        scale, ratio = (tuple(round(n, 4) for n in pair) for pair in (self.scale, self.ratio))
        resampling = f"interpolation={self.interpolation.value}, antialias={self.antialias}"
        return f"size={self.size}, scale={scale}, ratio={ratio}, {resampling}"


RandomSizedCrop = RandomResizedCrop


class RandomErasing(Transform):
    """With probability p, sets a rectangle of a tensor to a value, a colour or "random" noise."""

    _shown = "p scale ratio value inplace"

    def __init__(
        self,
        p: float = 0.5,
        scale: _Pair = (0.02, 0.33),
        ratio: _Pair = (0.3, 3.3),
        value: Fill = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(value, str) and value != "random":
            raise ValueError(f'value must be a number, one a channel, or "random", got {value!r}')
        if not all(0 <= share <= 1 for share in (p, *scale)):
            raise ValueError(f"p and scale must lie in [0, 1], got {p} and {scale}")
        self.p, self.scale, self.ratio, self.value, self.inplace = p, scale, ratio, value, inplace

    @staticmethod
    def get_params(
        img: Tensor, scale: _Pair, ratio: _Pair, value: Sequence[float] | None = None
    ) -> tuple[int, int, int, int, Tensor]:
        """Draws the top, left, height, width and contents. If no try fits, nothing changes."""
        channels, full_height, full_width = F.get_dimensions(img)
        for height, width in _rectangles(full_width * full_height, scale, ratio):
            if height < full_height and width < full_width:
                if value is None:
                    shape = channels, height, width
                    patch = gotensor.randn(shape, dtype=gotensor.float32, device="cpu")
                else:
                    patch = gotensor.tensor(value, device="cpu").view(-1, 1, 1)
                top, left = up_to(full_height - height), up_to(full_width - width)
                return top, left, height, width, patch.to(img.device)
        return 0, 0, full_height, full_width, img

    def forward(self, img: Tensor) -> Tensor:
        if is_pillow(img):
            raise TypeError("RandomErasing needs a tensor: put ToTensor before it")
        if chance() >= self.p:
            return img
        color = None if self.value == "random" else per_channel(img, self.value)
        return F.erase(img, *self.get_params(img, self.scale, self.ratio, color), self.inplace)


class RandomRotation(Transform):
    """Turns by an angle within (min, max) or ±degrees. `resample` is the old `interpolation`."""

    _shown = "degrees interpolation expand fill"

    def __init__(
        self,
        degrees: float | _Pair,
        interpolation: Interpolation = NEAREST,
        expand: bool = False,
        center: _Pair | None = None,
        fill: Fill = 0,
        *,
        resample: Interpolation | None = None,
    ) -> None:
        super().__init__()
        self.degrees, self.expand, self.center = interval("degrees", degrees), expand, center
        self.interpolation = as_mode(interpolation if resample is None else resample)
        self.fill = fill or 0

    @staticmethod
    def get_params(degrees: _Pair) -> float:
        """Draws the angle."""
        return uniform(*degrees)

    def forward(self, img: Picture) -> Picture:
        angle = self.get_params(self.degrees)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(Transform):
    """Turns, moves by up to a share of (width, height), scales, and shears along x and maybe y.

    `resample` and `fillcolor` are the old names of `interpolation` and `fill`.
    """

    def __init__(
        self,
        degrees: float | _Pair,
        translate: _Pair | None = None,
        scale: _Pair | None = None,
        shear: Any = None,
        interpolation: Interpolation = NEAREST,
        fill: Fill = 0,
        center: _Pair | None = None,
        *,
        resample: Interpolation | None = None,
        fillcolor: Fill = None,
    ) -> None:
        super().__init__()
        if translate is not None and [0 <= share <= 1 for share in translate] != [True, True]:
            raise ValueError(f"translate must be two numbers in [0, 1], got {translate!r}")
        if shear is not None and len(listed(shear)) != 4:
            shear = interval("shear", shear)
        self.degrees, self.translate = interval("degrees", degrees), translate
        self.scale, self.shear, self.center = scale, shear, center
        self.interpolation = as_mode(interpolation if resample is None else resample)
        self.fill = fillcolor or fill or 0

    @staticmethod
    def get_params(
        degrees: _Pair,
        translate: _Pair | None,
        scale_ranges: _Pair | None,
        shears: Sequence[float] | None,
        img_size: Sequence[int],
    ) -> tuple[float, tuple[int, ...], float, tuple[float, ...]]:
        """Draws the angle, the shift, the scale and the shears, for a (width, height)."""
        angle, shift = uniform(*degrees), [0, 0]
        for axis, share in enumerate(() if translate is None else translate):
            shift[axis] = round(uniform(-share * img_size[axis], share * img_size[axis]))
        scale = 1.0 if scale_ranges is None else uniform(*scale_ranges)
        bounds = [] if shears is None else list(shears)
        shear = tuple(uniform(*pair) if pair else 0.0 for pair in (bounds[:2], bounds[2:]))
        return angle, tuple(shift), scale, shear

    def forward(self, img: Picture) -> Picture:
        size = F.get_image_size(img)
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, size)
        return F.affine(img, *drawn, self.interpolation, self.fill, self.center)

    @property
    def _shown(self) -> str:  # type: ignore[override]
        given = [name for name in ("translate", "scale", "shear", "fill") if getattr(self, name)]
        return " ".join(["degrees", *given])
