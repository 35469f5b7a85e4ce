"""Every operator gives its eager results when it is traced, and when it is recomputed."""

import numpy as np
import pytest

import gotensor
from samples import RANDOM_SAMPLES, SAMPLES, as_array, evaluate, gradients, make_operands, track

pytestmark = pytest.mark.filterwarnings("ignore:upsample.* is an old name")

ALL_SAMPLES = [*SAMPLES, *RANDOM_SAMPLES]

READING = []


def assert_same(found, expected):
    for ours, eager in zip(found, expected, strict=True):
        if isinstance(eager, gotensor.Tensor):
            ours, eager = (as_array(t.to_dense()) for t in (ours, eager))
        np.testing.assert_array_equal(ours, eager, strict=True)


def outcome(function, sample, seed):
    operands = make_operands(gotensor, sample)
    leaves = track(operands)
    gotensor.manual_seed(seed)
    results = function(operands)
    return results + gradients(gotensor, results, leaves)


@pytest.mark.parametrize("sample", ALL_SAMPLES)
def test_a_trace_gives_the_eager_results_and_gradients(sample):
    def eager(operands):
        return evaluate(gotensor, sample, operands)

    traced = gotensor.trace(eager)
    if any(name in sample for name in READING):
        with pytest.raises(RuntimeError, match="while tracing"):
            outcome(traced, sample, 0)
        return
    for seed in range(2):
        assert_same(outcome(traced, sample, seed), outcome(eager, sample, seed))


@pytest.mark.parametrize("sample", ALL_SAMPLES)
def test_dropped_results_come_back(sample):
    def eager(operands):
        return evaluate(gotensor, sample, operands)

    def dropping(operands):
        with gotensor.recompute():
            results = eager({name: tensor.clone() for name, tensor in operands.items()})
        for result in results:
            if isinstance(result, gotensor.Tensor) and result.layout is gotensor.strided:
                result.drop_()
        return results

    assert_same(outcome(dropping, sample, 0), outcome(eager, sample, 0))
