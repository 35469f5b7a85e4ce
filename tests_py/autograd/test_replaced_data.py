"""Giving a tensor other data between a forward and a backward pass."""

import numpy as np
import pytest

import gotensor
from support.samples import SAMPLES, as_array, evaluate, gradients, make_operands, track

pytestmark = pytest.mark.filterwarnings("ignore:upsample.* is an old name")


def gradients_after(sample, replace):
    operands = make_operands(gotensor, sample)
    leaves = track(operands)
    results = evaluate(gotensor, sample, operands)
    for leaf in leaves:
        leaf.data = replace(leaf.data)
    return [as_array(gradient.to_dense()) for gradient in gradients(gotensor, results, leaves)]


def with_gaps(tensor):
    return gotensor.stack([tensor, -tensor], -1)[..., 0]


def test_the_same_values_in_another_layout_give_the_same_gradients():
    for sample in SAMPLES:
        found, expected = (gradients_after(sample, how) for how in (with_gaps, gotensor.clone))
        for ours, usual in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, usual, 1e-9, 1e-12, err_msg=sample)


@pytest.mark.parametrize("replace", [lambda w: w.new_empty(0), lambda w: w.half(), lambda w: w[1:]])
def test_a_saved_leaf_of_another_shape_or_dtype_is_an_error_until_it_is_put_back(replace):
    image, weight = gotensor.ones(1, 2, 3, 3, requires_grad=True), gotensor.ones(2, 2, 3, 3)
    loss = gotensor.conv2d(image, weight.requires_grad_()).sum()
    original, weight.data = weight.data, replace(weight.data)
    with pytest.raises(RuntimeError, match=r"given other data: it was float32 \[2, 2, 3, 3\]"):
        loss.backward(retain_graph=True)
    weight.data = original
    loss.backward()
    assert image.grad.unique().tolist() == [2]


def test_a_complex_gradient_is_not_added_to_a_real_one():
    w = gotensor.ones(2, requires_grad=True)
    w.sum().backward()
    w.data = w.data * 1j
    with pytest.raises(RuntimeError, match="complex64 gradient to a float32 one"):
        w.backward(w.data)
    assert w.grad.tolist() == [1, 1]


@pytest.mark.parametrize("change", ["grad.set_()", "grad.data = grad.half()"])
def test_a_hook_that_changes_its_gradient_in_place_is_an_error(change):
    result = gotensor.nn.LayerNorm(16)(gotensor.randn(4, 16))
    result.register_hook(lambda grad: exec(change, {"grad": grad}))
    with pytest.raises(RuntimeError, match=r"changed in place from float32 \[4, 16\]"):
        (result * 2).sum().backward()


def test_a_leaf_that_is_converted_while_tracing_is_an_error():
    layer = gotensor.nn.Conv2d(2, 2, 3)
    traced = gotensor.trace(lambda x: (layer(x).sum(), layer.double())[0], frozen=True)
    with pytest.raises(RuntimeError, match="given other data"):
        traced(gotensor.ones(1, 2, 3, 3, requires_grad=True)).backward()


def test_a_gradient_that_cannot_use_new_values_says_so():
    a, b = (gotensor.rand(3, 2, requires_grad=True) for _ in range(2))
    loss = gotensor.linalg.lstsq(a, b).solution.sum()
    expected = gotensor.autograd.grad(loss, b, retain_graph=True)
    a.data = a.data.clamp(-1, 1)
    gotensor.testing.assert_close(gotensor.autograd.grad(loss, b, retain_graph=True), expected)
    a.data = a.data * 2
    with pytest.raises(RuntimeError, match="given other values after the forward pass"):
        loss.backward()


def test_watching_for_new_data_makes_no_write_an_error():
    x = gotensor.full((2,), 3.0, requires_grad=True)
    copy = x.clone()
    total = copy.mvlgamma(2).sum()
    copy.zero_()
    total.backward()
    assert gotensor.allclose(x.grad, x.digamma() + (x - 0.5).digamma())


@pytest.mark.parametrize("shape", [(1, 10, 1), (8, 10, 32)])
@pytest.mark.parametrize("place", [-1, 10, 10**9])
def test_an_index_that_has_since_left_its_range_is_refused(shape, place):
    x, index = gotensor.ones(shape, requires_grad=True), gotensor.tensor([1, 2, 3])
    total = x.index_select(1, index).sum()
    index.data[0] = place
    with pytest.raises(IndexError, match=f"index {place} is out of range"):
        total.backward()
