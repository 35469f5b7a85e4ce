"""Noise in the form of a dataset."""

from __future__ import annotations

import operator
from typing import Any

import gotensor
from gotensor.vision.datasets.vision import VisionDataset, _Transform, _transformed
from gotensor.vision.transforms.functional import to_pil_image

__all__ = ["FakeData"]


class FakeData(VisionDataset):
    """Random PIL images and labels. Each depends only on its index plus `random_offset`."""

    def __init__(
        self,
        size: int = 1000,
        image_size: tuple[int, int, int] = (3, 224, 224),
        num_classes: int = 10,
        transform: _Transform = None,
        target_transform: _Transform = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.size, self.image_size = size, image_size
        self.num_classes, self.random_offset = num_classes, random_offset

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if index >= len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} images")
        source = gotensor.Generator().manual_seed(operator.index(index) + self.random_offset)
        noise = gotensor.randn(self.image_size, generator=source, device="cpu")
        label = gotensor.randint(0, self.num_classes, (1,), generator=source, device="cpu")
        return _transformed(self, to_pil_image(noise), int(label))
