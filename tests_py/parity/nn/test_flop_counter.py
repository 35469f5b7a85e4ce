"""FlopCounterMode gives PyTorch's counts, for each module and operator."""

import threading

import pytest
import torch
import torch.utils.flop_counter

import gotensor
from gotensor.utils.flop_counter import FlopCounterMode
from parity.support.side_by_side import compare

MODELS = {
    "convolutions": lambda nn: nn.Sequential(
        nn.Conv1d(4, 6, 3),
        nn.Sequential(nn.Conv1d(6, 4, 3), nn.ConvTranspose1d(4, 2, 3, 2)),
        nn.Flatten(),
        nn.Linear(18, 5),
        nn.Linear(5, 3, bias=False),
    ),
    "attention": lambda nn: nn.TransformerEncoderLayer(8, 2, 16, 0.0),
    "recurrence": lambda nn: nn.LSTM(8, 5),
}


def counts(T, name, device):
    model, x = MODELS[name](T.nn).to(device), T.ones(2, 4, 8, device=device)
    with T.utils.flop_counter.FlopCounterMode(display=False) as counter:
        result = model(x)
        if name != "recurrence":
            result.sum().backward()
    model(x)
    return counter.get_flop_counts()


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize("name", MODELS)
def test_the_total_is_that_of_pytorchs_meta_device(name, device):
    ours, theirs = counts(gotensor, name, device), counts(torch, name, "meta")
    assert sum(ours["Global"].values()) == sum(theirs["Global"].values()) > 0


def test_each_module_gets_its_forward_and_backward_operators():
    ours, theirs = (
        {
            (m, str(op)): n
            for m, ops in counts(T, "convolutions", "cpu").items()
            for op, n in ops.items()
        }
        for T in (gotensor, torch)
    )
    assert ours == theirs


def test_counters_nest_and_ignore_other_threads(capsys):
    layer, x = gotensor.nn.Linear(3, 5), gotensor.ones(2, 3)
    with FlopCounterMode() as outer:
        with FlopCounterMode(display=False) as inner:
            layer(x)
        thread = threading.Thread(target=layer, args=(x,))
        thread.start()
        thread.join()
        x @ x.T
    assert (inner.get_total_flops(), outer.get_total_flops()) == (60, 84)
    assert "aten.addmm" in capsys.readouterr().out


def test_the_operator_that_gradients_count_under_computes_them():
    def run(T):
        tensors = T.randn(2, 4, 3), T.randn(2, 3, 5), T.randn(4, 3, 3)
        geometry = [1], [0], [1], False, [0], 1
        return T.ops.aten.convolution_backward(*tensors, [4], *geometry, [True] * 3)

    compare(run)
