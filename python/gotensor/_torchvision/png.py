"""Decoding PNG files as libpng does for torchvision: in all 16 bits, and with its grey."""

from __future__ import annotations

import struct
import zlib

from PIL import Image

from gotensor import _C
from gotensor._C import Tensor
from gotensor._torchvision.pixels import Mode, converted, from_bytes, opened, samples_of, upright

_SIGNATURE_SIZE = 8
_SRGB_GAMMA = 0.45455
# The shares of red, green and blue in grey, in units of 2 ** -15.
_GREY_SHARES = (9794, 19234, 3740)


def decode(file: bytes, mode: int, apply_exif_orientation: bool) -> Tensor:
    if mode not in list(Mode):
        raise RuntimeError(f"there is no mode {mode} of decoding an image")
    with opened(file, "PNG") as image:
        _check_sums(file)
        # Loading adds the chunks that follow the pixels, which don't count.
        gamma = _SRGB_GAMMA if "srgb" in image.info else image.info.get("gamma") or 1.0
        samples, largest = _samples(file, image, mode)
        if mode != Mode.UNCHANGED:
            samples = _in_mode(samples, mode, largest, gamma)
        pixels = samples.permute(2, 0, 1)
        pixels = upright(pixels, image) if apply_exif_orientation else pixels
    return pixels if largest == 0xFF else pixels.to(_C.uint16)


def _check_sums(file: bytes) -> None:
    """Pillow reads the chunks of pixels without looking at their checksums."""
    start, view = _SIGNATURE_SIZE, memoryview(file)
    while start + 8 <= len(file):
        size, name = struct.unpack_from(">I4s", file, start)
        end = start + 8 + size
        if name == b"IEND":
            return
        if name == b"IDAT" and zlib.crc32(view[start + 4 : end]).to_bytes(4) != file[end : end + 4]:
            raise ValueError("its pixels are damaged or cut short")
        start = end + 4


def _samples(file: bytes, image: Image.Image, mode: int) -> tuple[Tensor, int]:
    """The samples as (height, width, channels), in int32 for 16 bits, and their upper limit."""
    layout = str(image.tile[0][3])
    if layout == "I;16B":
        levels = from_bytes(converted(image, "I").tobytes(), _C.int32)
        return levels.view(image.height, image.width, 1), 0xFFFF
    if layout.endswith(";16B"):
        high, low = _halves(file, image, layout)
        return high.int() * 256 + low, 0xFFFF
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode == "P" and mode != Mode.UNCHANGED:
        image = image.convert("RGBA")
    return samples_of(image), 0xFF


def _halves(file: bytes, image: Image.Image, layout: str) -> tuple[Tensor, Tensor]:
    """The samples' high and low bytes. Pillow keeps one of the two, by the layout it's told."""

    def read_as(other_layout: str) -> Tensor:
        with opened(file, "PNG") as again:
            again.tile = [(*image.tile[0][:3], other_layout)]
            return samples_of(again)

    if layout == "LA;16B":
        both = read_as("RGBA")
        return both[..., 0::2], both[..., 1::2]
    return read_as(layout), read_as(layout.replace(";16B", ";16L"))


def _in_mode(samples: Tensor, mode: int, largest: int, gamma: float) -> Tensor:
    if samples.size(2) == mode:  # A mode's number is that of its channels.
        return samples
    colour_count = 1 if samples.size(2) < 3 else 3
    colour, alpha = samples[..., :colour_count], samples[..., colour_count:]
    if mode in (Mode.RGB, Mode.RGB_ALPHA):
        colour = colour.expand(-1, -1, 3)
    elif colour_count == 3:
        colour = _grey(colour, largest, gamma)
    if mode in (Mode.GRAY, Mode.RGB):
        return colour.contiguous()
    return _C.cat([colour, alpha if alpha.numel() else _C.full_like(colour[..., :1], largest)], 2)


def _grey(colour: Tensor, largest: int, gamma: float) -> Tensor:
    """Mixes red, green and blue, in linear light if the file gives a gamma that matters."""

    def mix(channels: Tensor, rounds: bool) -> Tensor:
        shares = _C.tensor(_GREY_SHARES, dtype=_C.int32, device="cpu")
        return ((channels * shares).sum(2, keepdim=True, dtype=_C.int32) + (rounds << 14)) >> 15

    def raised(values: Tensor, power: float) -> Tensor:
        levels = _C.linspace(0, 1, largest + 1, dtype=_C.float64, device="cpu")
        return (levels**power * largest + 0.5).int()[values.int()]

    if abs(gamma - 1) <= 0.05:
        return mix(colour, rounds=largest > 0xFF).to(colour.dtype)
    mixed = raised(mix(raised(colour, 1 / gamma), rounds=True), gamma).to(colour.dtype)
    is_grey = (colour == colour[..., :1]).all(2, keepdim=True)
    return _C.where(is_grey, colour[..., :1], mixed)
