"""Layers that run as single kernels agree with themselves, however they are run."""

import numpy as np
import pytest

import gotensor
from gotensor import nn
from gotensor.nn import functional as F
from gotensor.utils.checkpoint import checkpoint

# Each takes an input of (batch, 6, 32).
LAYERS = {
    "layer norm": lambda: nn.LayerNorm(32),
    "batch norm": lambda: nn.BatchNorm1d(6),
    "group norm": lambda: nn.GroupNorm(2, 6),
    "softmax": lambda: nn.Softmax(-1),
    "log softmax by columns": lambda: nn.LogSoftmax(0),
    "LSTM": lambda: nn.LSTM(32, 40, batch_first=True, bidirectional=True),
    "GRU": lambda: nn.GRU(32, 40, batch_first=True),
    "attention": lambda: nn.TransformerEncoderLayer(32, 2, 8, 0.0),
}
each_layer = pytest.mark.parametrize("name", LAYERS)


def outcome(name, batch, wrap=lambda forward: forward, device="cpu", order=1):
    gotensor.manual_seed(0)
    layer = LAYERS[name]().double().to(device)
    x = gotensor.randn(batch, 6, 32).double().to(device).requires_grad_()

    def forward(x):
        result = layer(x)
        return result[0] if isinstance(result, tuple) else result

    result = wrap(forward)(x)
    loss = result.sin().sum()
    if order == 2:
        loss = gotensor.autograd.grad(loss, x, create_graph=True)[0].square().sum()
    loss.backward()
    return [
        t.detach().cpu().numpy() for t in (result, x.grad, *(p.grad for p in layer.parameters()))
    ]


def assert_close(found, expected, tolerance):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance, strict=True)


def assert_threads_change_nothing(run):
    before = gotensor.get_num_threads()
    try:
        gotensor.set_num_threads(1)
        alone = run()
        gotensor.set_num_threads(3)
        assert_close(run(), alone, 0)
    finally:
        gotensor.set_num_threads(before)


@each_layer
def test_the_number_of_threads_changes_nothing(name):
    assert_threads_change_nothing(lambda: outcome(name, 601))


@each_layer
@pytest.mark.parametrize("order", [1, 2])
def test_a_trace_and_a_checkpoint_give_the_eager_gradients(name, order):
    def checkpointed(forward):
        return lambda x: checkpoint(forward, x, use_reentrant=False)

    for wrap in (gotensor.trace, checkpointed):
        assert_close(outcome(name, 3, wrap, order=order), outcome(name, 3, order=order), 1e-10)


@each_layer
def test_the_gpus_operators_agree_with_the_cpus_kernel(name, cuda):
    assert_close(outcome(name, 2, device=cuda), outcome(name, 2), 1e-10)


def test_a_weight_that_was_given_other_data_is_not_read_past_its_end():
    weight = gotensor.ones(32, requires_grad=True)
    result = F.layer_norm(gotensor.randn(4, 32, requires_grad=True), [32], weight)
    layer = nn.LSTM(4, 8)
    output = layer(gotensor.randn(5, 2, 4))[0]
    layer.weight_hh_l0.data = gotensor.ones(3, 8)
    with pytest.raises(RuntimeError):
        output.sum().backward()
    weight.data = gotensor.ones(2)
    with pytest.raises(RuntimeError):
        result.sum().backward()


@pytest.mark.parametrize("options", [{}, {"weight_decay": 0.1}])
@pytest.mark.parametrize("kind", [gotensor.optim.Adam, gotensor.optim.AdamW])
def test_adams_kernel_rounds_as_its_operators_do(kind, options):
    start = gotensor.randn(1300)
    dense, gapped = start.clone(), start.repeat_interleave(2)[::2]
    optimizer = kind([dense, gapped], 0.1, **options)
    for _ in range(3):
        dense.grad = gapped.grad = gotensor.randn(1300)
        optimizer.step()
    assert dense.tolist() == gapped.tolist() != start.tolist()


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_threads_that_take_whole_packed_sequences_give_one_threads_results(kind):
    def packed_outcome():
        gotensor.manual_seed(0)
        layer, x = kind(8, 40, bidirectional=True), gotensor.randn(20, 70, 8, requires_grad=True)
        lengths = [20] * 40 + [19] * 20 + [15] * 10
        output = layer(nn.utils.rnn.pack_padded_sequence(x, lengths))[0].data
        return [output, *gotensor.autograd.grad(output.sin().sum(), [x, *layer.parameters()])]

    assert_threads_change_nothing(lambda: [t.detach().numpy() for t in packed_outcome()])


def test_threads_that_take_whole_samples_give_one_threads_batch_norm():
    def channels_outcome():
        gotensor.manual_seed(0)
        scales = gotensor.tensor([1, 0, 1e-6, 1e25, 3]).view(5, 1)
        layer, x = nn.BatchNorm1d(5), (gotensor.randn(12, 5, 2500) * scales + 7).requires_grad_()
        output = layer(x)
        found = gotensor.autograd.grad(output.sin().sum(), [x, *layer.parameters()])
        return [t.detach().numpy() for t in (output, layer.running_mean, *found)]

    assert_threads_change_nothing(channels_outcome)
