"""Operators agree with PyTorch on inputs that are large enough to be worked on in pieces."""

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import snippets

# R and G draw float64 tensors, of which G's require grad.
CALLS = snippets("""
    F.interpolate(R(2, 3, 301, 400), (700, 501), mode='bilinear')
    F.interpolate(G(1, 5, 301, 400), (700, 501), mode='bicubic')
    F.interpolate(G(1, 1, 1501, 1000), (99, 70), mode='bicubic', antialias=True)
    F.interpolate(G(3, 2, 300_001), scale_factor=2.5, mode='linear')
    F.interpolate((R(1, 3, 1001, 900) * 255).byte(), 99, mode='bilinear', antialias=True)
    F.adaptive_avg_pool2d(G(2, 3, 701, 600), (37, 91))
    F.grid_sample(R(2, 3, 20, 30), R(2, 401, 400, 2) * 3 - 1.5, align_corners=False)
    F.grid_sample(R(1, 2, 5, 6, 7), R(1, 61, 60, 60, 3), 'nearest', 'reflection', True)
    R(3_000_001).histc(100, 0.1, 0.9)
    (R(3_000_001) * 200).byte().bincount(minlength=300)
    (R(1001, 1003) < 0.01).nonzero()
    (R(1001, 1003) < 0.7).t().nonzero()
    (R(2, 5, 700) * 99).int() @ (R(1001, 700) * 99).int().t()
    T.addmm(R(1001).round().half(), R(5, 700).round().half(), R(700, 1001).round().half())
    ATTEND(G(2, 6, 1, 8), G(2, 3, 9, 8), G(2, 3, 9, 4), enable_gqa=True)
    ATTEND(G(2, 6, 1, 8), G(2, 2, 9, 8), G(2, 2, 9, 8), R(2, 1, 1, 9) < 0.7, enable_gqa=True)
    ATTEND(G(2, 6, 1, 8), G(2, 2, 9, 8), G(2, 2, 9, 8), R(6, 1, 9), enable_gqa=True)
    ATTEND(G(6, 1, 8), G(1, 9, 8), G(1, 9, 8), G(1, 9), enable_gqa=True)
""")


def outcome(T, call):
    T.manual_seed(0)
    leaves, F = [], T.nn.functional

    def draw(*shape):
        return T.rand(shape, dtype=T.float64)

    def leaf(*shape):
        leaves.append(draw(*shape).requires_grad_())
        return leaves[-1]

    names = {"T": T, "F": F, "R": draw, "G": leaf, "ATTEND": F.scaled_dot_product_attention}
    result = eval(call, names)
    if leaves:
        result.backward(draw(*result.shape))
    return [result.detach().numpy(), *(each.grad.numpy() for each in leaves)]


@pytest.mark.parametrize("call", CALLS)
def test_values_and_gradients(call):
    for ours, theirs in zip(outcome(gotensor, call), outcome(torch, call), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12, strict=True)
