"""Lays a batch of images out as one picture."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from typing import IO, Any

import gotensor
from gotensor import Tensor
from gotensor.serialization._files import replacing
from gotensor.vision.transforms.functional import to_pil_image

__all__ = ["make_grid", "save_image"]

_Images = Tensor | Sequence[Tensor]
_File = str | os.PathLike[str] | IO[bytes]


@gotensor.no_grad()
def make_grid(
    tensor: _Images,
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
    *,
    range: tuple[float, float] | None = None,
) -> Tensor:
    """One image of `nrow` images to a row, with `padding` pixels around each. Grey becomes RGB.

    `normalize` maps `value_range`, once called `range`, to [0, 1]. By default that is the range
    of the batch, or with `scale_each` of each image. A single image gets no padding.
    """
    batch = _as_batch(tensor)
    if normalize:
        bounds = value_range or range
        parts = batch.split(1) if scale_each else [batch]
        batch = gotensor.cat([_stretched(part, bounds) for part in parts])
    count, channels, height, width = batch.shape
    if count == 1:
        return batch[0]
    if nrow < 1 or padding < 0:
        raise ValueError(f"make_grid needs nrow >= 1 and padding >= 0, got {nrow} and {padding}")
    columns, down, across = min(nrow, count), height + padding, width + padding
    rows = -(-count // columns)
    grid = batch.new_empty((channels, rows * down + padding, columns * across + padding))
    grid.fill_(pad_value)
    for index, image in enumerate(batch):
        top, left = index // columns * down + padding, index % columns * across + padding
        grid[:, top : top + height, left : left + width] = image
    return grid


def _as_batch(images: _Images) -> Tensor:
    if isinstance(images, list | tuple):
        images = gotensor.stack(images)
    if not isinstance(images, Tensor):
        raise TypeError(f"expected a tensor or a list of tensors, got {type(images).__name__}")
    if not 2 <= images.dim() <= 4 or images.numel() == 0:
        raise ValueError(f"expected images of shape [[N,] C,] H, W, got {list(images.shape)}")
    batch = images[(None,) * (4 - images.dim())]
    return batch.repeat(1, 3, 1, 1) if batch.size(1) == 1 else batch


def _stretched(images: Tensor, bounds: tuple[float, float] | None) -> Tensor:
    low, high = bounds or (images.min().item(), images.max().item())
    return (images.clamp(low, high) - low) / float(max(high - low, 1e-5))


@gotensor.no_grad()
def save_image(
    tensor: _Images,
    fp: _File | None = None,
    format: str | int | None = None,
    *layout: Any,
    filename: _File | None = None,
    **kwargs: Any,
) -> None:
    """Write `make_grid(tensor, **kwargs)` to a file, with 0 as black and 1 as white.

    Old programs call `fp` `filename`, and follow it with make_grid's arguments in their order.
    """
    if (file := filename if fp is None else fp) is None:
        raise TypeError("save_image needs a file to write")
    if not isinstance(format, str | None):
        format, layout = None, (format, *layout)
    levels = make_grid(tensor, *layout, **kwargs).mul(255).add(0.5).clamp(0, 255)
    image = to_pil_image(levels.to(gotensor.uint8))
    if not isinstance(file, str | os.PathLike):
        image.save(file, format=format)
        return
    encoded = io.BytesIO()
    encoded.name = os.fsdecode(file)  # Pillow takes the format from the name.
    image.save(encoded, format=format)
    with replacing(encoded.name) as out:
        out.write(encoded.getbuffer())
