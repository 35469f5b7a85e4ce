"""What programs count on besides an operator's values: its layout, `out=` and old spellings."""

import pytest
from numpy.testing import assert_allclose

import gotensor
from gotensor.nn import functional

LAYERS = {
    "batch_norm": lambda x: functional.batch_norm(x, None, None, training=True),
    "evaluating batch_norm": lambda x: functional.batch_norm(x, x.new_zeros(4), x.new_ones(4)),
    "group_norm": lambda x: functional.group_norm(x, 2),
    "instance_norm": functional.instance_norm,
    "renorm": lambda x: x.renorm(2, 0, 1),
}
WITH_OUT = {
    "argsort": lambda x, **out: gotensor.argsort(x, dim=1, stable=True, **out),
    "avg_pool2d": lambda x, **out: functional.avg_pool2d(x, 2, **out),
    "gelu": functional.gelu,
    "linear": lambda x, **out: functional.linear(x, x[0], **out),
    "log_softmax": lambda x, **out: gotensor.log_softmax(x, 1, **out),
    "logsigmoid": functional.logsigmoid,
    "nonzero": lambda x, **out: gotensor.nonzero(x, as_tuple=False, **out),
    "softmax": lambda x, **out: gotensor.softmax(x, 1, **out),
    "softplus": functional.softplus,
    "softshrink": functional.softshrink,
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_packs_the_result_of_a_transposed_input(name, device):
    x = gotensor.randn(2, 6, 4, device=device).transpose(1, 2)
    result = LAYERS[name](x)
    assert result.is_contiguous()
    assert_allclose(result.cpu(), LAYERS[name](x.contiguous()).cpu(), atol=1e-6)


def test_batch_norm_keeps_channels_last():
    x = gotensor.randn(2, 3, 4, 5).contiguous(memory_format=gotensor.channels_last)
    assert functional.batch_norm(x, None, None, training=True).stride() == x.stride()


def test_attention_lets_a_view_merge_the_heads(device):
    query = gotensor.randn(2, 5, 3, 4, device=device).transpose(1, 2)
    attend, packed = functional.scaled_dot_product_attention, query.contiguous()
    merged = attend(query, query, query).transpose(1, 2).view(2, 5, 12)
    expected = attend(packed, packed, packed)
    assert expected.is_contiguous()
    assert_allclose(merged.cpu(), expected.transpose(1, 2).reshape(2, 5, 12).cpu(), atol=1e-6)


@pytest.mark.parametrize("name", ["fft2", "ifftn", "rfft2"])
def test_a_spectrum_of_several_dimensions_is_contiguous(name):
    assert getattr(gotensor.fft, name)(gotensor.randn(2, 4, 6)).is_contiguous()


@pytest.mark.parametrize("name", WITH_OUT)
def test_out_is_resized_and_returned(name):
    x = gotensor.randn(2, 4, 6)
    expected = WITH_OUT[name](x)
    out = expected.new_empty(0)
    assert WITH_OUT[name](x, out=out) is out
    assert gotensor.equal(out, expected)


def test_the_result_of_erfinv_can_be_scaled_in_place():
    x = gotensor.zeros(1, requires_grad=True)
    x.erfinv().mul_(2).backward()
    assert x.grad.item() == pytest.approx(gotensor.pi**0.5)


def test_resize_reshapes_and_passes_gradients():
    x = gotensor.arange(6.0, requires_grad=True)
    assert x.resize_as(gotensor.empty(3, 2)).shape == (3, 2)
    x.resize(2, 3)[1].sum().backward()
    assert x.grad.tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(RuntimeError):
        x.resize(4)


def test_a_python_function_overwrites_each_element():
    x = gotensor.arange(4).view(2, 2).t()
    assert x.apply_({0: 5, 1: 6, 2: 7, 3: 8}.get) is x
    assert x.map_(gotensor.tensor([1, 2]), lambda a, b: a * b).tolist() == [[5, 14], [6, 16]]
    with pytest.raises(RuntimeError, match="no gradient"):
        gotensor.ones(1, requires_grad=True).apply_(abs)


def test_rarer_spellings_of_arguments():
    x = gotensor.tensor([[3.0, 4.0], [0.0, 1.0]])
    assert x.norm(2, 1, False, gotensor.float64).dtype == gotensor.float64
    assert gotensor.isin(x[0], test_element=4).tolist() == [False, True]
    assert gotensor.view_copy(x.t(), [4]).tolist() == [3, 0, 4, 1]
