"""On the meta device, every operator works out what the CPU would give, but for the values."""

import re

import pytest

import gotensor
from support.samples import RANDOM_SAMPLES, SAMPLES, evaluate, gradients, make_operands, track

pytestmark = pytest.mark.filterwarnings("ignore:upsample.* is an old name")


# What these give depends on the elements.
NEEDS_DATA = re.compile(
    r"unique|bincount|\bnonzero\(|argwhere|masked_select|where\(mask\)|x\[mask\]$|\bequal\(|allclose"
    r"|one_hot\(picks\)|repeat_interleave\((x, )?(picks|repeats)(?!.*output_size)|picks.cpu\(\)"
    r"|^T.ctc_loss\(x|sparse"
)
REFUSED = [sample for sample in SAMPLES if NEEDS_DATA.search(sample)]


def forms(sample, dtype, device):
    """The shapes, dtypes and strides of a sample's results, and of their gradients."""
    operands = make_operands(gotensor, sample, dtype, device)
    leaves = track(operands)
    with gotensor.device(device):
        results = evaluate(gotensor, sample, operands)
    results += gradients(gotensor, results, leaves)
    assert all(result.device.type == device for result in results if gotensor.is_tensor(result))
    return [(r.shape, r.dtype, r.stride()) if gotensor.is_tensor(r) else r for r in results]


@pytest.mark.parametrize("sample", REFUSED)
def test_an_operator_that_needs_the_elements_says_so(sample):
    with pytest.raises(RuntimeError, match="meta device"):
        forms(sample, "float32", "meta")


@pytest.mark.parametrize(
    "sample", [s for s in SAMPLES if not NEEDS_DATA.search(s)] + RANDOM_SAMPLES
)
def test_results_and_gradients_have_the_cpus_forms(sample):
    expected = forms(sample, "float32", "cpu")
    before = gotensor.get_rng_state()
    assert forms(sample, "float32", "meta") == expected
    assert gotensor.equal(gotensor.get_rng_state(), before)
