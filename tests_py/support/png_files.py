"""PNG files of every kind that the format has, including those that Pillow can't write."""

import struct
import zlib

import numpy as np

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
KINDS = [
    *((GREY, depth) for depth in (1, 2, 4, 8, 16)),
    *((PALETTE, depth) for depth in (1, 2, 4, 8)),
    *((colour, depth) for colour in (RGB, GREY_ALPHA, RGBA) for depth in (8, 16)),
]
# Each pass of an interlaced image: its first row and column, and its steps down and across.
PASSES = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
PASSES += [(1, 0, 2, 1)]


def samples(colour, depth, height=9, width=11):
    return np.random.default_rng(depth).integers(0, 2**depth, (height, width, CHANNELS[colour]))


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def scanlines(values, depth):
    for row in values.reshape(len(values), -1):
        bits = row[:, None] >> np.arange(depth)[::-1] & 1
        yield b"\0" + np.packbits(bits.astype(np.uint8)).tobytes()


def png(values, colour, depth, interlaced=False, **chunks):
    """A file of samples of shape (height, width, channels), with more chunks before them."""
    parts = [values[y::down, x::across] for y, x, down, across in PASSES]
    parts = parts if interlaced else [values]
    rows = b"".join(line for part in parts if part.size for line in scanlines(part, depth))
    header = struct.pack(">IIBBBBB", *values.shape[1::-1], depth, colour, 0, 0, interlaced)
    chunks = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(k.encode(), v) for k, v in chunks.items())
