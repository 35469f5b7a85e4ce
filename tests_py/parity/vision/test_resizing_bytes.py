"""Images of bytes are resized to PyTorch's very values, in every layout."""

import pytest

from parity.support.side_by_side import compare

LAYOUTS = {
    "rows": lambda x: x,
    "channels last": lambda x: x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2),
    "transposed": lambda x: x.mT,
    "cropped": lambda x: x[..., 2:-1, 1::2],
    "expanded": lambda x: x[:, :1].expand_as(x),
    "empty": lambda x: x[:0],
}


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("channels", [1, 3, 9])
def test_resizing_bytes(channels, layout, mode, antialias):
    def run(library):
        # Black beside white makes the cubic filter overshoot.
        images = library.randint(-200, 456, (2, channels, 37, 45)).clamp(0, 255).byte()
        resized = [
            library.nn.functional.interpolate(layout(images), size, mode=mode, antialias=antialias)
            for size in [(2, 2), (5, 7), (37, 8), (11, 45), (190, 203)]
        ]
        return resized, [image.is_contiguous() for image in resized]

    compare(run, 0)
