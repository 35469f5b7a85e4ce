"""Every operator, a trace and a GPU read and write through a conjugate or negative view."""

import numpy as np
import pytest

import gotensor
from support.samples import SAMPLES, as_array, evaluate, gradients, make_operands, track

pytestmark = pytest.mark.filterwarnings("ignore:upsample.* is an old name")


def outcome(sample, negated):
    operands = make_operands(gotensor, sample)
    for name, tensor in operands.items():
        if negated and tensor.is_floating_point():
            operands[name] = (-tensor)._neg_view().detach()
    leaves = track(operands)
    results = evaluate(gotensor, sample, operands)
    found = results + gradients(gotensor, results, leaves)
    return [as_array(x.to_dense()) if gotensor.is_tensor(x) else x for x in found]


def test_a_negative_view_is_as_good_as_its_values():
    for sample in SAMPLES:
        for ours, usual in zip(outcome(sample, True), outcome(sample, False), strict=True):
            if isinstance(usual, np.ndarray):
                np.testing.assert_allclose(ours, usual, 1e-9, 1e-12, err_msg=sample)
            else:
                assert ours == usual, sample


def test_a_trace_tells_a_view_from_its_base():
    captured = gotensor.tensor([2j, 1 + 1j]).conj()

    def function(x, out):
        out.conj().copy_(x * captured)
        return x.conj(), (x * x).conj(), x.imag

    traced = gotensor.trace(function, frozen=True)
    z = gotensor.tensor([1 + 2j, 3j])
    for x in (z, z.conj(), z):
        outs = gotensor.zeros(2, 2, dtype=z.dtype)
        found, expected = traced(x, outs[0]), function(x, outs[1])
        assert [t.tolist() for t in found] == [t.tolist() for t in expected]
        assert outs[0].tolist() == outs[1].tolist() != [0, 0]


def test_a_traced_gradient_goes_through_a_view():
    def function(x):
        return (x.conj() * x.mH.exp()).imag.sum()

    z = gotensor.tensor([[1 + 2j, 3j], [1, -1j]], requires_grad=True)
    (found,), (expected,) = (
        gotensor.autograd.grad(f(z), z) for f in (gotensor.trace(function, frozen=True), function)
    )
    np.testing.assert_allclose(found.numpy(), expected.numpy(), 1e-6)


def test_rows_are_appended_to_and_from_a_view():
    z = gotensor.tensor([1j, 2j])
    grown = z.clone().reserve_(8).conj().detach()
    grown.append_(z).append_(z.conj())
    assert grown.tolist() == [-1j, -2j, 1j, 2j, -1j, -2j]


def test_a_view_is_copied_between_devices(device):
    z = gotensor.tensor([1 + 2j, 3j])
    there = z.conj().to(device, copy=True)
    assert there.tolist() == there.conj().conj().cpu().tolist() == [1 - 2j, -3j]
    there.conj().copy_(z * 2)
    z.conj().copy_(there.conj())
    assert there.tolist() == z.tolist() == [2 - 4j, -6j]
    assert there.conj().imag.sum().item() == 10
