"""Under a `register_backward_hook` hook, operators build other graphs with the same gradients."""

import numpy as np
import pytest

import gotensor
from gotensor import nn
from support.samples import SAMPLES, as_array, evaluate, gradients, make_operands, track

pytestmark = pytest.mark.filterwarnings("ignore:upsample.* is an old name")


class Sample(nn.Module):
    def forward(self, sample, operands):
        return evaluate(gotensor, sample, operands)


def values_and_gradients(module, sample):
    operands = make_operands(gotensor, sample)
    leaves = track(operands)
    results = module(sample, operands)
    found = [*filter(gotensor.is_tensor, results), *gradients(gotensor, results, leaves)]
    return [as_array(tensor.to_dense()) for tensor in found]


def test_a_hook_that_replaces_nothing_changes_nothing_and_leaks_nothing():
    hooked = Sample()
    hooked.register_backward_hook(lambda *arguments: None)
    before = gotensor._C._host_bytes_in_use()
    for sample in SAMPLES:
        found, expected = (values_and_gradients(m, sample) for m in (hooked, Sample()))
        for ours, usual in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, usual, 1e-9, 1e-12, err_msg=sample)
    found = expected = ours = usual = None
    assert gotensor._C._host_bytes_in_use() <= before
