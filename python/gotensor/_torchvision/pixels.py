"""What the image formats share: Pillow's images as tensors, and the modes of decoding."""

from __future__ import annotations

import enum
import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, ImageFile

from gotensor import _C
from gotensor._C import Tensor
from gotensor._interop.asarray import frombuffer

_ORIENTATION_TAG = 0x0112
# For each EXIF orientation: whether rows and columns swap, and then the dimensions to reverse.
_ORIENTATIONS = {
    2: (False, [-1]),
    3: (False, [-2, -1]),
    4: (False, [-2]),
    5: (True, []),
    6: (True, [-1]),
    7: (True, [-2, -1]),
    8: (True, [-2]),
}
# What Pillow raises for a damaged file.
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error)


class Mode(enum.IntEnum):
    """The channels that a decoder is asked for."""

    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4


def to_bytes(data: Tensor) -> bytes:
    if not data.is_cpu or data.dtype != _C.uint8 or data.dim() != 1:
        raise RuntimeError(
            "expected a vector of uint8 on the CPU,"
            f" got shape {list(data.shape)} of {data.dtype} on {data.device}"
        )
    return data.numpy().tobytes()


def from_bytes(data: bytes, dtype: _C.dtype = _C.uint8) -> Tensor:
    return frombuffer(bytearray(data), dtype=dtype)


@contextmanager
def opened(file: bytes, format: str) -> Iterator[ImageFile.ImageFile]:
    """Opens a file of the given format. Damage that turns up in the block is a RuntimeError."""
    try:
        with Image.open(io.BytesIO(file), formats=[format]) as image:
            yield image
    except Image.UnidentifiedImageError as error:
        raise RuntimeError(f"the data is not a {format} file, or its header is damaged") from error
    except (*_DAMAGE, Image.DecompressionBombError) as error:
        raise RuntimeError(f"can't decode the {format} file: {error}") from error


def samples_of(image: Image.Image) -> Tensor:
    """An image with a byte for each sample, as (height, width, channels)."""
    return from_bytes(image.tobytes()).view(image.height, image.width, -1)


def converted(image: Image.Image, mode: str) -> Image.Image:
    """Pillow's convert, without its copy of an image that has the mode already."""
    return image if image.mode == mode else image.convert(mode)


def upright(pixels: Tensor, image: Image.Image) -> Tensor:
    """Turns (channels, height, width) as the EXIF data says. Damaged data is passed over."""
    exif = Image.Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(image.info.get("exif", b""))
            swaps, reversed_dims = _ORIENTATIONS.get(exif.get(_ORIENTATION_TAG, 1), (False, []))
    except _DAMAGE:
        return pixels
    pixels = pixels.mT if swaps else pixels
    return pixels.flip(reversed_dims) if reversed_dims else pixels


def encoded(pixels: Tensor, format: str, **options: int) -> Tensor:
    """The bytes of a file that holds an image of shape (channels, height, width)."""
    is_image = pixels.dim() == 3 and len(pixels) in (1, 3) and pixels.numel()
    if not is_image or pixels.dtype != _C.uint8 or not pixels.is_cpu:
        raise RuntimeError(
            "expected an image of uint8 on the CPU, with 1 or 3 channels and some pixels,"
            f" got shape {list(pixels.shape)} of {pixels.dtype} on {pixels.device}"
        )
    channels, height, width = pixels.shape
    samples = to_bytes(pixels.permute(1, 2, 0).flatten())
    image = Image.frombytes("L" if channels == 1 else "RGB", (width, height), samples)
    file = io.BytesIO()
    try:
        image.save(file, format, **options)
    except (OSError, ValueError) as error:
        raise RuntimeError(
            f"can't encode {width} x {height} pixels as {format}: {error}"
        ) from error
    return from_bytes(file.getvalue())
