"""What the table of samples can't hold about scatters, products and shared buffers."""

import itertools

import numpy as np
import pytest

import gotensor

FOLDS = {"sum": np.add, "prod": np.multiply, "amax": np.maximum, "amin": np.minimum}


@pytest.mark.parametrize("reduce", FOLDS)
def test_long_and_uneven_runs_of_one_index_are_all_combined(device, reduce):
    rng = np.random.default_rng(0)
    index = rng.permutation(np.repeat([0, 2, 3, 5], [37, 1, 8, 5]))
    values, expected = rng.uniform(0.5, 1.5, index.size), rng.uniform(0.5, 1.5, 7)
    start, *arguments = (gotensor.tensor(a, device=device) for a in (expected, index, values))
    FOLDS[reduce].at(expected, index, values)
    np.testing.assert_allclose(start.scatter_reduce(0, *arguments, reduce).cpu(), expected)


def test_as_strided_scatter_sends_no_gradient_to_what_it_overwrites():
    # PyTorch 2.13 has this one the wrong way round.
    whole = gotensor.ones(4, requires_grad=True)
    whole.as_strided_scatter(gotensor.zeros(2), (2,), (2,)).sum().backward()
    assert whole.grad.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("r", range(1, 7))
def test_combinations_come_in_the_order_of_itertools(r):
    for repeat, choose in enumerate(
        (itertools.combinations, itertools.combinations_with_replacement)
    ):
        got = gotensor.combinations(gotensor.arange(5), r, bool(repeat))
        assert got.tolist() == [list(row) for row in choose(range(5), r)]


def test_random_einsums_agree_with_numpy():
    rng = np.random.default_rng(0)
    for _ in range(300):
        sizes = dict(zip("abcD", rng.integers(0, 4, 4), strict=True))
        terms = [rng.choice(list(sizes), rng.integers(4)) for _ in range(rng.integers(1, 4))]
        arrays = [rng.normal(size=[sizes[letter] for letter in term]) for term in terms]
        equation, used = ",".join(map("".join, terms)), sorted(set(itertools.chain(*terms)))
        if used and rng.random() < 0.7:
            equation += "->" + "".join(rng.permutation(used)[: rng.integers(len(used) + 1)])
        got = gotensor.einsum(equation, *map(gotensor.tensor, arrays)).numpy()
        expected = np.einsum(equation, *arrays)
        np.testing.assert_allclose(got, expected, atol=1e-12, strict=True, err_msg=equation)


def test_cdist_and_its_gradient_are_the_same_when_worked_out_in_parts():
    a, b = gotensor.randn(2, 200, 40, dtype=gotensor.float64).unbind()
    a = a.clone().requires_grad_()
    parts, whole = gotensor.cdist(a, b, 3), (a[:, None] - b).norm(3, -1)
    assert parts.allclose(whole)
    assert gotensor.allclose(*(gotensor.autograd.grad(d.sum(), a)[0] for d in (parts, whole)))


def test_a_fill_of_an_expanded_tensor_reaches_the_shared_elements():
    row = gotensor.zeros(3)
    row.expand(2, 3).masked_fill_(gotensor.eye(2, 3).bool(), 7)
    assert row.tolist() == [7, 7, 0]


def test_frombuffer_and_asarray_share_memory_unless_told_to_copy():
    buffer, array = bytearray(4), np.zeros(2)
    gotensor.frombuffer(buffer, dtype=gotensor.uint8, count=2, offset=1).fill_(3)
    gotensor.asarray(array).fill_(1)
    gotensor.asarray(array, copy=True).fill_(2)
    assert (list(buffer), array.tolist()) == ([0, 3, 3, 0], [1, 1])
    with pytest.raises(ValueError, match="without a copy"):
        gotensor.asarray(array, dtype=gotensor.float32, copy=False)
