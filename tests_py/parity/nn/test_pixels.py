"""Operators on large images with their channels last, which have paths of their own."""

import itertools

import numpy as np
import pytest
import torch

import gotensor

LAYERS = [
    "F.interpolate(x, scale_factor=2)",
    "F.interpolate(x, scale_factor=1.05)",
    "F.interpolate(x, (5, 31), mode='nearest-exact')",
    "F.interpolate(x, x.shape[2:])",
    "F.interpolate(x[:, :, None].contiguous(memory_format=T.channels_last_3d), (2, 7, 20))",
    "F.avg_pool2d(x, 2)",
    "F.avg_pool2d(x, 3, 2, 1)",
    "F.avg_pool2d(x, (5, 2), (3, 2), (2, 0), True, False)",
    "F.max_pool2d(x, 2)",
    "F.max_pool2d(x, 3, 1, 1)",
    "F.max_pool3d(x.unflatten(3, (2, 7)), 2, (1, 2, 3), 1)",
    "F.group_norm(x, 4)",
    "F.group_norm(x, 2, x[0, :, 0, 0], x[1, :, 1, 1])",
]


@pytest.mark.parametrize("code", LAYERS)
def test_values_strides_and_two_gradients_are_pytorchs(code):
    def outcome(T):
        T.manual_seed(0)
        x = T.randn(3, 11, 14, 20, dtype=T.float64).permute(0, 3, 1, 2).requires_grad_()
        result = eval(code, {"T": T, "F": T.nn.functional, "x": x})
        [first] = T.autograd.grad(result.sin().sum(), x, create_graph=True)
        [second] = T.autograd.grad(first.square().sum(), x)
        return result.stride(), [t.detach().numpy() for t in (result, first, second)]

    (our_strides, ours), (their_strides, theirs) = outcome(gotensor), outcome(torch)
    assert our_strides == their_strides
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, 1e-9, 1e-9, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7, 12, 70])
def test_flips_and_copies_move_whole_pixels(dtype, channels):
    image = np.random.default_rng(0).integers(0, 255, (67, 71, channels)).astype(dtype)
    x = gotensor.from_numpy(image)
    for dims in itertools.chain(*(itertools.combinations(range(3), n) for n in (1, 2, 3))):
        assert np.array_equal(x.flip(dims).numpy(), np.flip(image, dims))
        turned = x.permute(2, 0, 1).flip([(dim + 1) % 3 for dim in dims])
        assert np.array_equal(turned.permute(1, 2, 0).numpy(), np.flip(image, dims))
    assert np.array_equal(x[::2, ::3].contiguous().numpy(), image[::2, ::3])
    assert np.array_equal(x.transpose(0, 1).contiguous().numpy(), image.transpose(1, 0, 2))
