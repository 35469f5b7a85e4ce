"""A seed gives PyTorch's draws, and leaves the stream where PyTorch leaves it."""

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import snippets
from support.samples import RANDOM_SAMPLES, as_array, evaluate, make_operands

MORE_SAMPLES = snippets("""
    T.rand(5000)
    T.rand(3, dtype=T.float16), T.rand(3, dtype=T.bfloat16)
    [T.randn(n) for n in (0, 1, 2, 15, 16, 17, 31, 32, 33, 1000)]
    [T.randn(n, dtype=T.float64) for n in (1, 15, 16, 33)]
    T.randn(1), T.rand(1), T.randn(1, dtype=T.float64), T.randn(1)
    T.zeros(5, 4).t().normal_(), T.zeros(40)[::2].normal_()
    T.zeros(2, 3).t().uniform_(), T.zeros(2, 3).t().bernoulli_(), F.dropout(x.t())
    [T.randint(2**bits, (3,)) for bits in (1, 8, 27, 28, 31, 32, 33, 62)]
    T.randint(-5, 5, (9,), dtype=T.int8), T.randint(5, (9,), dtype=T.float32)
    [T.zeros(3, dtype=d).random_() for d in (T.bool, T.uint8, T.int8, T.int16)]
    [T.zeros(3, dtype=d).random_() for d in (T.int32, T.int64)]
    [T.zeros(3, dtype=d).random_() for d in (T.float32, T.float64)]
    T.randperm(0), T.randperm(1), T.randperm(1000)
    unit.multinomial(1), unit[0].multinomial(3), unit[0].multinomial(1, True)
    F.dropout(x, 0.0), F.dropout(x, 1.0)
    T.rand(3, generator=T.Generator()), T.rand(3, generator=T.Generator().manual_seed(5))
""")


def draw(library, sample, dtype, seed):
    operands = make_operands(library, sample, dtype)
    library.manual_seed(seed)
    return [as_array(t) for t in (*evaluate(library, sample, operands), library.randn(2))]


@pytest.mark.parametrize("sample", RANDOM_SAMPLES + MORE_SAMPLES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_seeded_draws_agree(sample, dtype):
    for seed in (0, 1234, 2**40 + 1, -1):
        ours, theirs = draw(gotensor, sample, dtype, seed), draw(torch, sample, dtype, seed)
        for got, expected in zip(ours, theirs, strict=True):
            if expected.dtype.kind == "f":
                tolerance = 1e-12 if expected.dtype == np.float64 else 1e-5
                np.testing.assert_allclose(got, expected, tolerance, tolerance, strict=True)
            else:
                np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(("source", "target"), [(torch, gotensor), (gotensor, torch)])
def test_a_state_carries_over_between_the_libraries(source, target):
    source.manual_seed(3)
    source.rand(700), source.randn(1)
    target.set_rng_state(target.tensor(source.get_rng_state().numpy()))
    assert target.initial_seed() == 3
    assert target.randn(3).tolist() == pytest.approx(source.randn(3).tolist(), abs=1e-6)
    assert target.rand(700).tolist() == source.rand(700).tolist()
