"""Operators on many short rows or small planes, which have paths of their own."""

import numpy as np
import pytest
import torch

import gotensor

CALLS = [
    "T.cat([x, x[..., :1], x * 2], 3)",
    "T.cat([x, x[:, :3]], 1)",
    "T.stack(x.unbind(3), 3)",
    "x.flip(1, 3)",
    "x.flip(2, 3)",
    "x.flip(0, 2)",
    "x.repeat(1, 1, 1, 2)",
    "x.repeat_interleave(2, 2)",
    "x.index_select(3, T.tensor([5, 0, 0, 3]))",
    "x.index_select(1, T.tensor([5, 0, 0], dtype=T.int32))",
    "x.sum(2)",
    "x.prod(3)",
    "x.max(3).values",
    "x.min(1).values",
    "x.cumsum(2)",
    "x.sort(2).values",
    "x.softmax(1)",
    "x.softmax(2)",
    "x.log_softmax(2)",
    "x.log_softmax(3)",
    "x.flatten(2).log_softmax(2)",
    "F.layer_norm(x, (6,))",
    "F.layer_norm(x, (4, 6), x[0, 0], x[1, 1])",
    "F.group_norm(x, 5, x[0, :, 0, 0], x[1, :, 1, 1])",
    "F.instance_norm(x)",
    "F.batch_norm(x, None, None, x[0, :, 0, 0], x[1, :, 1, 1], True)",
    "F.batch_norm(x, *x.detach()[0, :, 0, :2].T.exp(), x[0, :, 0, 0], x[1, :, 1, 1])",
    "F.pixel_shuffle(x, 2)",
    "F.pixel_unshuffle(x, 2)",
    "F.pad(x, (1, 2, 3, 0), 'reflect')",
    "F.pad(x, (1, 1, 1, 1), 'replicate')",
    "F.pad(x.reshape(1, 1, -1), (5, 0), 'reflect')",
    "F.pad(x.reshape(1, 1, -1), (2, 70), 'circular')",
    "F.conv1d(x.reshape(2, 40, -1), x[:40, 0, :1], x[1:, 1, 1, 1], padding=3, groups=40)",
    "F.conv2d(x.reshape(2, 2, 120, -1), x[:4, :1], x[0, :4, 0, 0], 1, (1, 4), (2, 1), 2)",
    "F.conv_transpose2d(x.reshape(2, 3, 80, -1), x[:3, :1] / 9, x[0, :1, 0, 0], padding=1)",
    "F.interpolate(x, scale_factor=2)",
    "F.interpolate(x, (3, 2))",
    "F.interpolate(x, (3, 4), mode='bilinear')",
    "F.avg_pool2d(x, (2, 3))",
    "F.adaptive_avg_pool2d(x, (3, 5))",
    "F.adaptive_max_pool2d(x, (3, 5))",
    "F.adaptive_max_pool2d(x, (7, 4))",
    "F.adaptive_max_pool3d(x, 3)",
]


def images(library, last):
    library.manual_seed(0)
    x = library.randn(41, 20, 4, 6, dtype=library.float64)
    return x.contiguous(memory_format=library.channels_last) if last else x


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("code", CALLS)
def test_values_strides_and_gradients_are_pytorchs(code, last):
    def outcome(T):
        x = images(T, last)
        scope = {"T": T, "F": T.nn.functional, "x": x}
        plain = eval(code, scope)
        x.requires_grad_()
        result = eval(code, scope)
        [first] = T.autograd.grad(result.sin().sum(), x, retain_graph=True)
        [again] = T.autograd.grad(result.sin().sum(), x, create_graph=True)
        [second] = T.autograd.grad(again.square().sum(), x)
        return plain.stride(), [t.detach().numpy() for t in (plain, result, first, second)]

    (our_strides, ours), (their_strides, theirs) = outcome(gotensor), outcome(torch)
    assert our_strides == their_strides
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, 1e-8, 1e-8, strict=True)


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("code", ["x.max(3)", "x.min(1)", "F.adaptive_max_pool2d(x, (3, 4), True)"])
def test_ties_and_nans_pick_pytorchs_places(code, last):
    def outcome(T):
        x = images(T, last).float().round()
        x[x == 1] = T.nan
        return [t.numpy() for t in eval(code, {"F": T.nn.functional, "x": x})]

    for found, expected in zip(outcome(gotensor), outcome(torch), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
