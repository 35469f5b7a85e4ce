"""The operators of torchvision.io, through Pillow."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageSequence, features

from gotensor import _C
from gotensor._C import Tensor
from gotensor._torchvision import png
from gotensor._torchvision.pixels import (
    Mode,
    converted,
    encoded,
    from_bytes,
    opened,
    samples_of,
    to_bytes,
    upright,
)


def read_file(path: str) -> Tensor:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise RuntimeError(str(error)) from error
    if not content:
        raise RuntimeError(f"the file {path!r} is empty")
    return from_bytes(content)


def write_file(path: str, data: Tensor) -> None:
    content = to_bytes(data)
    try:
        Path(path).write_bytes(content)
    except OSError as error:
        raise RuntimeError(str(error)) from error


def _file_in(data: Tensor) -> bytes:
    if not data.is_contiguous() or not data.numel():
        raise RuntimeError("an image's bytes must be contiguous, and there must be some")
    return to_bytes(data)


def decode_image(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    start = to_bytes(data[:12] if data.dim() == 1 else data)
    if start.startswith(b"\xff\xd8\xff"):
        return decode_jpeg(data, mode, apply_exif_orientation)
    if start.startswith(b"\x89PNG"):
        return decode_png(data, mode, apply_exif_orientation)
    if start.startswith((b"GIF87a", b"GIF89a")):
        return decode_gif(data)
    if start.startswith(b"RIFF") and start[8:] == b"WEBP":
        return decode_webp(data, mode)
    raise RuntimeError(f"expected a JPEG, PNG, GIF or WebP file, got data starting with {start!r}")


def decode_png(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    return png.decode(_file_in(data), mode, apply_exif_orientation)


def decode_jpeg(data: Tensor, mode: int, apply_exif_orientation: bool = False) -> Tensor:
    if mode not in (Mode.UNCHANGED, Mode.GRAY, Mode.RGB):
        raise RuntimeError(f"a JPEG file decodes unchanged, to grey or to RGB, not in mode {mode}")
    with opened(_file_in(data), "JPEG") as image:
        if mode == Mode.GRAY:
            image.draft("L", None)  # The stored luminance, and not one mixed from decoded colours.
        wanted = image.mode if mode == Mode.UNCHANGED else "L" if mode == Mode.GRAY else "RGB"
        pixels = samples_of(converted(image, wanted)).permute(2, 0, 1)
        if wanted == "CMYK":  # Pillow inverts the stored values.
            pixels.bitwise_not_()
        return upright(pixels, image) if apply_exif_orientation else pixels


def decode_gif(data: Tensor) -> Tensor:
    """The frames in RGB, over the background colour. A single frame has no dimension for them."""
    with opened(_file_in(data), "GIF") as image:
        palette = getattr(image, "global_palette", None)
        start = 3 * image.info.get("background", 0)
        colour = bytes(palette.palette[start : start + 3] if palette else b"").ljust(3, b"\0")
        background = Image.new("RGBA", image.size, tuple(colour))
        frames = [
            samples_of(Image.alpha_composite(background, frame.convert("RGBA")).convert("RGB"))
            for frame in ImageSequence.Iterator(image)
        ]
    return _C.stack(frames).permute(0, 3, 1, 2).squeeze(0)


def decode_webp(data: Tensor, mode: int) -> Tensor:
    if mode in (Mode.GRAY, Mode.GRAY_ALPHA):
        warnings.warn("a WebP file doesn't decode to grey, so it keeps its colours", stacklevel=2)
    with opened(_file_in(data), "WEBP") as image:
        if getattr(image, "is_animated", False):
            raise RuntimeError("an animated WebP file can't be decoded")
        wanted = "RGB" if mode == Mode.RGB else "RGBA" if mode == Mode.RGB_ALPHA else image.mode
        return samples_of(converted(image, wanted)).permute(2, 0, 1)


def encode_png(image: Tensor, compression_level: int) -> Tensor:
    if not 0 <= compression_level <= 9:
        raise RuntimeError(f"the compression level must be from 0 to 9, got {compression_level}")
    return encoded(image, "PNG", compress_level=compression_level)


def encode_jpeg(image: Tensor, quality: int) -> Tensor:
    return encoded(image, "JPEG", quality=quality)


def decode_jpegs_cuda(files: Sequence[Tensor], mode: int, device: _C.device) -> list[Tensor]:
    if _C.device(device).type != "cuda":
        raise RuntimeError(f"expected a CUDA device to decode to, got {device}")
    return [decode_jpeg(file, mode).contiguous().to(device) for file in files]


def encode_jpegs_cuda(images: Sequence[Tensor], quality: int) -> list[Tensor]:
    if not all(image.is_cuda and image.shape[:1] == (3,) for image in images):
        raise RuntimeError("expected images with 3 channels, all on a CUDA device")
    return [encode_jpeg(image.cpu(), quality).to(image.device) for image in images]


def jpeg_version() -> int:
    """The version of libjpeg's interface, such as 62 for 6.2."""
    return int((features.version_codec("jpg") or "-1").replace(".", ""))


def is_compiled_against_turbo() -> bool:
    return bool(features.check_feature("libjpeg_turbo"))
