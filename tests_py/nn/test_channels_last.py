"""A channels-last image gives a row-major one's values and gradients, on each device and traced."""

import pytest
from numpy.testing import assert_allclose

import gotensor
from gotensor.nn import functional

LAYERS = {
    "conv2d": lambda x: functional.conv2d(x, x[:, :, :3, :3], padding=1),
    "conv_transpose2d": lambda x: functional.conv_transpose2d(x, x[:, :, :3, :3], stride=2),
    "max_pool2d": lambda x: functional.max_pool2d(x, 2),
    "avg_pool2d": lambda x: functional.avg_pool2d(x, 3, 2, 1),
    "adaptive_max_pool2d": lambda x: functional.adaptive_max_pool2d(x, 4),
    "interpolate": lambda x: functional.interpolate(x, 7, mode="bilinear"),
    "cat": lambda x: gotensor.cat([x, x * 2], 1),
    "constant padding": lambda x: functional.pad(x, (1, -1, 0, 2)),
    "reflection": lambda x: functional.pad(x, (1, 1, 0, 2), "reflect"),
    "group_norm": lambda x: functional.group_norm(x, 2),
    "pixel_unshuffle": lambda x: functional.pixel_unshuffle(x, 2),
    "channel_shuffle": lambda x: functional.channel_shuffle(x, 2),
    "flip": lambda x: x.flip(1, 3),
    "sort": lambda x: x.sort(2).values,
    "indexing": lambda x: x[gotensor.arange(3, device=x.device)],
}


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_the_layout_changes_no_value(name, traced, device):
    plain = gotensor.randn(4, 4, 6, 6, dtype=gotensor.float64, requires_grad=True)
    last = plain.detach().to(device, memory_format=gotensor.channels_last).requires_grad_()
    expected = LAYERS[name](plain)
    result = (gotensor.trace(LAYERS[name], frozen=True) if traced else LAYERS[name])(last)
    assert result.is_contiguous(memory_format=gotensor.channels_last)
    upstream = gotensor.randn_like(expected)
    expected.backward(upstream)
    result.backward(upstream.to(device))
    assert_allclose(result.detach().cpu(), expected.detach(), atol=1e-12)
    assert_allclose(last.grad.cpu(), plain.grad, atol=1e-12)
