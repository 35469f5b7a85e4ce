"""Ranges have PyTorch's last bits, which decide thresholds and bins."""

import random

import pytest
import torch

import gotensor


def both(name, dtype, *arguments):
    return [
        getattr(T, name)(*arguments, dtype=getattr(T, dtype)).tolist() for T in (gotensor, torch)
    ]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "int64"])
def test_linspace_has_the_same_bits(dtype):
    rng = random.Random(0)
    for _ in range(200):
        start, end = (round(rng.uniform(-30, 30), 1) for _ in range(2))
        ours, theirs = both("linspace", dtype, start, end, rng.randrange(200))
        assert ours == theirs


@pytest.mark.filterwarnings("ignore:torch.range is deprecated")
@pytest.mark.parametrize("name", ["arange", "range"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ranges_with_a_step_have_the_same_bits(name, dtype):
    rng = random.Random(0)
    for _ in range(200):
        start, step = round(rng.uniform(-3, 3), 1), rng.choice([0.1, 0.01, -0.05, 1 / 3, 2])
        ours, theirs = both(name, dtype, start, start + step * rng.randrange(200), step)
        assert ours == theirs
