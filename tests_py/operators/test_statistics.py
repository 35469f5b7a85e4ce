"""Scans, order statistics and searches agree with NumPy at every length, with ties and NaN."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gotensor

LENGTHS = [1, 2, 3, 4, 7, 8, 9, 33, 100]


def tied(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float64)


@pytest.mark.parametrize("length", LENGTHS)
def test_scans_match_a_running_loop(length):
    values = tied(3, length)
    values[1, length // 2] = np.nan
    x = gotensor.tensor(values)
    greatest, places = x.cummax(1)
    assert_array_equal(greatest.numpy(), np.maximum.accumulate(values, 1))
    assert_array_equal(x.gather(1, places).numpy(), greatest.numpy())
    assert_allclose(x[0].logcumsumexp(0).numpy(), np.logaddexp.accumulate(values[0]), 1e-13)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_finds_every_place(length, side):
    sequence, values = np.sort(tied(length)), np.arange(-4, 4.5, 0.5)
    found = gotensor.searchsorted(gotensor.tensor(sequence), gotensor.tensor(values), side=side)
    assert_array_equal(found.numpy(), np.searchsorted(sequence, values, side))


@pytest.mark.parametrize("width", [1, 2, 3, 5, 9])
def test_unique_rows_come_in_dictionary_order(width):
    rows = tied(200, width) // 3
    results = gotensor.tensor(rows).unique(return_inverse=True, return_counts=True, dim=0)
    expected = np.unique(rows, return_inverse=True, return_counts=True, axis=0)
    for got, wanted in zip(results, expected, strict=True):
        assert_array_equal(got.numpy().ravel(), wanted.ravel())


def test_nan_is_the_median_unless_it_is_skipped():
    x = gotensor.tensor([4, np.nan, 1, 2])
    assert x.median().isnan()
    assert x.quantile(0.0).isnan()
    assert x.nanmedian().item() == x.nanquantile(0.5).item() == 2


def test_bools_have_an_order():
    mask = gotensor.tensor([True, False, True])
    assert (mask.amax().item(), mask.min(0).indices.item()) == (True, 1)
    assert mask.sort().values.tolist() == [False, True, True]


def test_a_derivative_that_is_missing_is_refused():
    x = gotensor.ones(2, requires_grad=True)
    with pytest.raises(NotImplementedError, match="derivative of unique"):
        x.unique().sum().backward()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(("rows", "size", "count"), [(1, 1, 5), (3, 8, 70), (40, 33, 1500)])
def test_searchsorted_finds_each_values_place_in_its_row(dtype, side, rows, size, count):
    draws = np.random.default_rng(size)
    sequence = np.sort(draws.integers(-9, 9, (rows, size))).astype(dtype)
    values = draws.integers(-11, 11, (count, rows)).astype(dtype).T
    if "float" in dtype:
        values[-1, :3] = np.nan, np.inf, -np.inf
    found = gotensor.searchsorted(gotensor.tensor(sequence), gotensor.from_numpy(values), side=side)
    expected = [np.searchsorted(*pair, side) for pair in zip(sequence, values, strict=True)]
    assert np.array_equal(found.numpy(), expected)
