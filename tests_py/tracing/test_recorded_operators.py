"""Every operator gives its eager results when it is deferred, frozen or recomputed."""

import re

import numpy as np
import pytest

import gotensor
from support.samples import (
    RANDOM_SAMPLES,
    SAMPLES,
    as_array,
    evaluate,
    gradients,
    make_operands,
    track,
)

pytestmark = pytest.mark.filterwarnings("ignore:upsample.* is an old name")

ALL_SAMPLES = [*SAMPLES, *RANDOM_SAMPLES]

# Samples with these read values on the host: for a shape, for a bool, or to steer their work.
READING = re.compile(
    r"repeat_interleave|combinations|tensor_split\(picks|masked_s(elect|catter)|argwhere|nonzero"
    r"|'prod'|'multiply'|frombuffer|per_sample_weights=row"
    r"|multilabel_margin|ctc_loss|fweights|unique|bincount|histogram|matrix_exp"
    r"|lstsq.*gelsd|T\.where\(mask\)|allclose|\.equal\(|\(mask,\)|one_hot\(picks\)|x\[mask\]"
    r"|sparse_c(oo|sr|sc)_tensor|to_sparse|segment_reduce.*'mean'"
)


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
def test_deferring_gives_the_eager_results_and_gradients(sample):
    def eager(operands):
        return evaluate(gotensor, sample, operands)

    # A traced function's first call defers even the kernels on small tensors.
    assert_same(gotensor.trace(outcome)(eager, sample, 0), outcome(eager, sample, 0))


@pytest.mark.parametrize("sample", ALL_SAMPLES)
def test_a_frozen_trace_gives_the_eager_results_and_gradients(sample):
    def eager(operands):
        return evaluate(gotensor, sample, operands)

    traced = gotensor.trace(eager, frozen=True)
    try:
        found = [outcome(traced, sample, seed) for seed in range(2)]
    except RuntimeError as error:
        assert "while tracing" in str(error) and READING.search(sample)
        return
    for seed, results in enumerate(found):
        assert_same(results, outcome(eager, sample, seed))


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
