"""Infinities, NaNs, signed zeros and bad indices come out as in PyTorch."""

import itertools
from math import inf, nan

import numpy as np
import pytest
import torch

import gotensor


def assert_same(work, rtol=1e-6):
    got, want = ([t.detach().numpy() for t in work(library)] for library in (gotensor, torch))
    for ours, theirs in zip(got, want, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=rtol, strict=True)


def with_gradients(library, function, *values):
    inputs = [library.tensor(value, requires_grad=True) for value in values]
    result = function(*inputs)
    return result, *library.autograd.grad(result, inputs, library.ones_like(result))


@pytest.mark.parametrize(("dtype", "rtol"), [("complex64", 1e-5), ("complex128", 1e-13)])
@pytest.mark.parametrize("name", ["sigmoid", "silu"])
def test_each_part_of_a_tiny_complex_sigmoid_keeps_its_digits(name, dtype, rtol):
    values = np.array([complex(x, y) for x in (-80, -30, -9, 2) for y in (-3, 0.5, 1, 2)], dtype)

    def work(library):
        return [library.view_as_real(getattr(library.nn.functional, name)(library.tensor(values)))]

    assert_same(work, rtol)


def test_a_cosine_is_zero_where_a_length_overflows():
    rows = [[1e30, 1e30], [0, 0], [3, 1]], [[1.0, 2.0]]
    assert_same(lambda T: with_gradients(T, T.cosine_similarity, *rows), 1e-5)


@pytest.mark.parametrize("tracked", [False, True])
def test_fill_keeps_the_order_of_the_strides(tracked):
    def strides(library):
        x = library.zeros(2, 3, 4, requires_grad=tracked).permute(2, 0, 1)
        return [library.fill(t, 1).stride() for t in (x, x[::2], x[:1].expand(4, 2, 3))]

    assert strides(gotensor) == strides(torch)


@pytest.mark.parametrize("p", [0, 1, 2, inf])
@pytest.mark.parametrize("row", [[nan, 1, 5], [5, 1, nan], [inf, 1, 2]])
@pytest.mark.parametrize("repeats", [1, 7])
def test_distances_between_rows_that_are_not_finite(p, row, repeats):
    a, b = [row * repeats], [[0, 1.0, 2] * repeats, [inf, 0, 0] * repeats]
    assert_same(lambda T: with_gradients(T, lambda x, y: T.cdist(x, y, p), a, b))
    assert_same(lambda T: with_gradients(T, lambda x: T.pdist(x, p), a + b))


@pytest.mark.parametrize("y", [[inf, 1, 2, 3], [1, 2, -inf], [1, inf, 2], [inf, 1], [nan], [2.0]])
def test_trapezoid_with_a_sample_that_is_not_finite(y):
    assert_same(lambda T: with_gradients(T, lambda x: T.trapezoid(x, dx=2), y))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_linspace_gives_zeros_their_signs(dtype):
    ends = (0.0, -0.0, 1.0, -1.0)
    for call in itertools.product(ends, ends, (1, 2, 5)):
        got, want = (T.linspace(*call, dtype=getattr(T, dtype)) for T in (gotensor, torch))
        assert str(got.tolist()) == str(want.tolist()), call


@pytest.mark.parametrize("pad", [(-3, 2), (-3, 4), (-2, 3), (-5, 1)])
def test_circular_padding_wraps_what_is_left_more_than_once(pad):
    assert_same(lambda T: [T.nn.functional.pad(T.arange(8.0).view(2, 4), pad, "circular")])


@pytest.mark.parametrize("index", [4, -1])
@pytest.mark.parametrize(
    "options",
    [{}, {"mode": "max"}, {"sparse": True}, {"scale_grad_by_freq": True}, {"padding_idx": 0}],
)
@pytest.mark.parametrize("library", [gotensor, torch])
def test_a_bad_index_in_a_bag_is_a_runtime_error(library, options, index):
    table = library.ones(4, 8, requires_grad=True)
    with pytest.raises(RuntimeError):
        library.nn.functional.embedding_bag(library.tensor([[0, index]]), table, **options)
