"""Transforms that change colours at random."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import gotensor
from gotensor.vision.transforms import functional as F
from gotensor.vision.transforms._base import Transform, chance, interval, uniform
from gotensor.vision.transforms._images import Picture, Size, pair

_Amount = float | Sequence[float]
_Bounds = Sequence[float] | None
_ADJUSTMENTS = F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue


class RandomGrayscale(Transform):
    """Turns colours into greys with probability p, and keeps the number of channels."""

    _shown = "p"

    def __init__(self, p: float = 0.1) -> None:
        super().__init__()
        self.p = p

    def forward(self, img: Picture) -> Picture:
        return F.rgb_to_grayscale(img, F.get_image_num_channels(img)) if chance() < self.p else img


def _factors(
    name: str, amount: _Amount, neutral: float = 1, least: float = 0, most: float = math.inf
) -> _Bounds:
    low, high = interval(name, amount, neutral)
    if neutral and not isinstance(amount, Sequence):
        low = max(low, 0.0)
    if low < least or high > most:
        raise ValueError(f"{name} must lie in [{least}, {most}], got {amount!r}")
    return None if low == high == neutral else (low, high)


class ColorJitter(Transform):
    """Makes four adjustments in a random order, each within (min, max) or a distance from none."""

    _shown = "brightness contrast saturation hue"

    def __init__(
        self,
        brightness: _Amount = 0,
        contrast: _Amount = 0,
        saturation: _Amount = 0,
        hue: _Amount = 0,
    ) -> None:
        super().__init__()
        self.brightness = _factors("brightness", brightness)
        self.contrast = _factors("contrast", contrast)
        self.saturation = _factors("saturation", saturation)
        self.hue = _factors("hue", hue, 0, -0.5, 0.5)

    @staticmethod
    def get_params(
        brightness: _Bounds, contrast: _Bounds, saturation: _Bounds, hue: _Bounds
    ) -> tuple[Any, ...]:
        """Draws the order, then each factor that has bounds."""
        order = gotensor.randperm(4, device="cpu")
        every = brightness, contrast, saturation, hue
        return order, *(None if bounds is None else uniform(*bounds) for bounds in every)

    def forward(self, img: Picture) -> Picture:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        for index in order.tolist():
            if factors[index] is not None:
                img = _ADJUSTMENTS[index](img, factors[index])
        return img


class GaussianBlur(Transform):
    """Blurs, with a standard deviation that is fixed or drawn from (min, max)."""

    _shown = "kernel_size sigma"

    def __init__(self, kernel_size: Size, sigma: _Amount = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size, self.sigma = pair("kernel_size", kernel_size), pair("sigma", sigma)

    @staticmethod
    def get_params(sigma_min: float, sigma_max: float) -> float:
        """Draws the standard deviation."""
        return uniform(sigma_min, sigma_max)

    def forward(self, img: Picture) -> Picture:
        return F.gaussian_blur(img, self.kernel_size, self.get_params(*self.sigma))
