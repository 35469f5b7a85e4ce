"""The image functions that `scipy.misc` had up to SciPy 1.2, on Pillow."""

from importlib import import_module
from numbers import Integral, Real
from typing import Any

import numpy as np

_FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}
_MODES = {3: "RGB", 4: "RGBA"}


def find(name: str) -> Any:
    if name in ("comb", "factorial", "logsumexp"):
        return getattr(import_module("scipy.special"), name)
    if name in ("bytescale", "fromimage", "imread", "imresize", "imrotate", "imsave", "toimage"):
        return globals()[name]
    raise AttributeError(f"module 'scipy.misc' has no attribute {name!r}")


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> Any:
    """Stretch [cmin, cmax], by default the data's range, over [low, high]. Bytes stay."""
    if data.dtype == np.uint8:
        return data
    least, most = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
    if not 0 <= low <= high <= 255 or most < least:
        raise ValueError(f"can't scale [{least}, {most}] to the bytes from {low} to {high}")
    stretched = (data - least) * (float(high - low) / ((most - least) or 1)) + low
    return (stretched.clip(low, high) + 0.5).astype(np.uint8)


def fromimage(im: Any, flatten: bool = False, mode: str | None = None) -> Any:
    """A Pillow image as an array. `flatten` makes it grey, in floats."""
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode is not None:
        im = im.convert(mode)
    return np.array(im.convert("F") if flatten else im.convert("L") if im.mode == "1" else im)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Any:
    """An array as a Pillow image, stretched by `bytescale` unless the mode is "F"."""
    from PIL import Image

    data = np.asarray(arr)
    if data.ndim == 3 and channel_axis is None:
        channel_axis = next((data.shape.index(n) for n in _MODES if n in data.shape), None)
    if data.ndim != 2 and (data.ndim != 3 or channel_axis is None):
        raise ValueError(f"an image is a matrix, or has 3 or 4 channels: got shape {data.shape}")
    if mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if mode == "I":
        least, most = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
        return Image.fromarray(((data - least) * (high - low) / (most - least) + low).astype("i4"))
    if mode == "1":
        return Image.fromarray(data > high)
    pixels = bytescale(data, cmin, cmax, high, low)
    if channel_axis is not None and data.ndim == 3:
        pixels = np.moveaxis(pixels, channel_axis, 2)
        return Image.frombytes(
            mode or _MODES[pixels.shape[2]], pixels.shape[1::-1], pixels.tobytes()
        )
    image = Image.fromarray(pixels)
    if pal is not None:
        image.putpalette(np.asarray(pal, np.uint8).tobytes())
    return image.convert(mode) if mode else image


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> Any:
    """An image file as an array."""
    from PIL import Image

    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    """Write an array, whose channels come last, as an image file."""
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> Any:
    """Resize to a percentage (an int), a fraction (a float), or (height, width)."""
    image = toimage(arr, mode=mode)
    if isinstance(size, Real):
        factor = size / 100 if isinstance(size, Integral) else size
        size = [side * factor for side in image.size[::-1]]
    return fromimage(image.resize((int(size[1]), int(size[0])), _FILTERS[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> Any:
    """Rotate anticlockwise by degrees."""
    return fromimage(toimage(arr).rotate(angle, _FILTERS[interp]))
