"""An infinity that has some weight in a new pixel makes that pixel infinite, and not NaN."""

import math

import pytest

import gotensor
from gotensor.nn import functional

# The last case has too many taps for the CPU's kernel.
SIZES = [(5, 16), (16, 5), (1, 4), (700, 3)]


def resizer(length, antialias):
    return lambda x: functional.interpolate(
        x, (x.size(-2), length), mode="bilinear", antialias=antialias
    )


@pytest.mark.parametrize("dtype", [gotensor.float32, gotensor.float64, gotensor.bfloat16])
@pytest.mark.parametrize("lines", [1, 9])
@pytest.mark.parametrize(("old", "new"), SIZES)
def test_antialiasing_spreads_an_infinity_as_far_as_a_number(old, new, lines, dtype):
    resize = resizer(new, antialias=True)
    for place in {0, old // 2, old - 1}:
        spot = gotensor.zeros(1, 1, lines, old, dtype=dtype)
        spot[..., place] = 1
        image = spot.masked_fill(spot > 0, math.inf)
        expected = gotensor.where(resize(spot) > 0, math.inf, 0).to(dtype)
        assert resize(image).equal(expected)
        assert gotensor.vmap(resize)(image[None])[0].equal(expected)


@pytest.mark.parametrize("lines", [1, 9])
@pytest.mark.parametrize(("old", "new"), SIZES)
def test_antialiasing_spreads_an_infinite_gradient_as_far_as_a_number(old, new, lines):
    image = gotensor.zeros(1, 1, lines, old, requires_grad=True)
    resized = resizer(new, antialias=True)(image)
    for place in 0, new // 2, new - 1:
        spot = gotensor.zeros_like(resized)
        spot[..., place] = 1
        (weights,) = gotensor.autograd.grad(resized, image, spot, retain_graph=True)
        (found,) = gotensor.autograd.grad(
            resized, image, spot.masked_fill(spot > 0, math.inf), retain_graph=True
        )
        assert found.equal(gotensor.where(weights > 0, math.inf, 0))


@pytest.mark.parametrize("lines", [1, 9])
def test_enlarging_repeats_an_infinity_at_the_far_edge(lines):
    image = gotensor.tensor([1, 3, 5, math.inf]).expand(1, 1, lines, 4)
    expected = gotensor.tensor([1, 1.5, 2.5, 3.5, 4.5, math.inf, math.inf, math.inf]).expand(
        1, 1, lines, 8
    )
    resize = resizer(8, antialias=False)
    assert resize(image).equal(expected)
    assert gotensor.vmap(resize)(image[None])[0].equal(expected)
