"""Reading and writing through subscripts."""

import random

import numpy as np
import pytest

import gotensor
from support.subscripts import advanced_subscript, random_view, with_tensors


@pytest.fixture
def grid(device):
    return gotensor.arange(6.0, device=device).view(2, 3)


def test_basic_subscripts_give_views_and_advanced_ones_copies(grid):
    view, copy = grid[gotensor.tensor(1), 1:], grid[[1], 1:]
    grid.zero_()
    assert (view.tolist(), copy.tolist()) == ([0, 0], [[4, 5]])


@pytest.mark.parametrize(
    ("subscript", "expected"),
    [
        (np.int8(-1), [3, 4, 5]),
        ((..., None, 0), [[0], [3]]),
        (slice(5, 99), []),
        ([], []),
        ([1, 1], [[3, 4, 5], [3, 4, 5]]),
        ((range(2), np.array([2, -3])), [2, 3]),
        (([[0], [1]], [0, 2]), [[0, 2], [3, 5]]),
        ((0, [True, False, True]), [0, 2]),
        (True, [[[0, 1, 2], [3, 4, 5]]]),
        (False, []),
    ],
)
def test_each_kind_of_subscript_picks(grid, subscript, expected):
    assert grid[subscript].tolist() == expected


def test_assignment_broadcasts_and_converts(grid):
    grid[0] = gotensor.tensor([[7]])
    grid[grid == 4] = -1
    grid[:, [0]] += 10
    assert grid.tolist() == [[17, 7, 7], [13, -1, 5]]


def test_repeated_positions_add_up_only_on_request(grid):
    twice = gotensor.tensor([0, 0], device=grid.device)
    grid[0][twice] += 1
    grid[1].index_put_((twice,), grid.new_ones(2), accumulate=True)
    assert grid[:, 0].tolist() == [1, 5]


@pytest.mark.parametrize(
    ("subscript", "error"),
    [
        (2, IndexError),
        ((0, -4), IndexError),
        ([0, 2], IndexError),
        ((0, 0, 0), IndexError),
        ([True], IndexError),
        (([0, 1], [0, 1, 2]), IndexError),
        (0.5, IndexError),
        (gotensor.zeros(1), IndexError),
        (slice(None, None, -1), ValueError),
        (slice(0.5, None), TypeError),
    ],
)
def test_a_bad_subscript_is_refused_and_writes_nothing(subscript, error):
    grid = gotensor.zeros(2, 3)
    with pytest.raises(error):
        grid[subscript]
    with pytest.raises(error):
        grid[subscript] = 1
    assert not grid.any()


def test_a_tensor_is_a_sequence_of_its_rows(grid):
    assert [row.tolist() for row in grid] == grid.tolist()
    assert (len(grid), 4 in grid, 9 in grid) == (2, True, False)
    with pytest.raises(TypeError):
        iter(grid[0, 0])


def write_to_both(rng, tensor, array):
    kind = rng.choice(["fill", "copy", "add", "scale", "put", "put number"])
    subscript = advanced_subscript(rng, array.shape) if "put" in kind and array.ndim else (...,)
    ours = with_tensors(gotensor, subscript, tensor.device)
    np.testing.assert_array_equal(tensor[ours].cpu().numpy(), array[subscript], strict=True)
    shape = array[subscript].shape[rng.randint(0, 1) :]
    values = np.random.default_rng(rng.getrandbits(32)).integers(-9, 9, shape).astype("f")
    source = gotensor.tensor(values, device=tensor.device)
    if kind in ("fill", "put number"):
        tensor[ours] = array[subscript] = rng.randint(-9, 9)
    elif kind == "add":
        tensor += source
        array += values
    elif kind == "scale":
        tensor *= -2
        array *= -2
    else:
        tensor[ours], array[subscript] = source, values


def test_random_views_and_writes_agree_with_numpy(device):
    for seed in range(400 if device == "cpu" else 40):
        rng = random.Random(seed)
        shape = [rng.randint(2, 5) for _ in range(rng.randint(1, 4))]
        array = np.arange(np.prod(shape), dtype="f").reshape(shape)
        pairs = [(gotensor.tensor(array, device=device), array)]
        for _ in range(10):
            tensor, array = rng.choice(pairs)
            if rng.random() < 0.5:
                view = random_view(rng, array.shape)
                pairs.append((view(tensor), view(array)))
                pairs[-1][1].flags.writeable = True
            else:
                write_to_both(rng, tensor, array)
        for tensor, array in pairs:
            np.testing.assert_array_equal(tensor.cpu().numpy(), array, f"seed {seed}", strict=True)


@pytest.mark.parametrize("subscript", [0, [0], [True, False]])
def test_a_number_beyond_a_half_tensors_range_is_stored_as_infinite(device, subscript):
    scores = gotensor.zeros(2, dtype=gotensor.float16, device=device)
    scores[subscript] = -1e9
    assert scores.tolist() == [-np.inf, 0]
