"""Layers and losses, against values worked out from their definitions."""

import math
from collections import defaultdict

import pytest

import gotensor
from gotensor import nn
from gotensor.nn import functional as F


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def softplus(x):
    return math.log1p(math.exp(x))


def clamp(x, low, high):
    return min(max(x, low), high)


ACTIVATIONS = [
    (nn.ReLU(), lambda x: max(x, 0)),
    (nn.ReLU6(), lambda x: clamp(x, 0, 6)),
    (nn.LeakyReLU(0.2), lambda x: max(x, 0.2 * x)),
    (nn.Threshold(1, -5), lambda x: x if x > 1 else -5),
    (nn.ELU(2), lambda x: x if x > 0 else 2 * math.expm1(x)),
    (nn.CELU(2), lambda x: x if x > 0 else 2 * math.expm1(x / 2)),
    (nn.SELU(), lambda x: 1.05070098 * (x if x > 0 else 1.67326324 * math.expm1(x))),
    (nn.SiLU(), lambda x: x * sigmoid(x)),
    (nn.Mish(), lambda x: x * math.tanh(softplus(x))),
    (nn.Hardtanh(-2, 1), lambda x: clamp(x, -2, 1)),
    (nn.Hardsigmoid(), lambda x: clamp(x / 6 + 0.5, 0, 1)),
    (nn.Hardswish(), lambda x: x * clamp(x / 6 + 0.5, 0, 1)),
    (nn.GELU(), lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2),
    (nn.Softplus(2), lambda x: softplus(2 * x) / 2),
    (nn.Sigmoid(), sigmoid),
    (nn.LogSigmoid(), lambda x: -softplus(-x)),
    (nn.Tanh(), math.tanh),
    (nn.Softsign(), lambda x: x / (1 + abs(x))),
]


@pytest.mark.parametrize(("layer", "formula"), ACTIVATIONS, ids=[repr(a) for a, _ in ACTIVATIONS])
def test_activation_follows_its_formula_also_in_place(device, layer, formula, monkeypatch):
    values = [-4.0, -0.5, 0.0, 0.7, 7.0]
    expected = pytest.approx([formula(value) for value in values], abs=1e-5)
    x = gotensor.tensor(values, device=device)
    assert layer(x).tolist() == expected
    assert x.tolist() == pytest.approx(values)
    if hasattr(layer, "inplace"):
        monkeypatch.setattr(layer, "inplace", True)
        assert layer(x) is x and x.tolist() == expected


def test_softmax_without_a_dim_warns_at_the_callers_line():
    for softmax in (nn.Softmax(), nn.Softmin(), F.softmax, F.softmin):
        with pytest.warns(UserWarning, match="dim=1") as caught:
            assert softmax(gotensor.ones(2, 4))[0].tolist() == [0.25] * 4
        assert caught[0].filename == __file__


def test_linear_is_an_affine_map(device):
    layer = nn.Linear(2, 1, device=device)
    layer.load_state_dict({"weight": gotensor.tensor([[2.0, 3.0]]), "bias": gotensor.ones(1)})
    output = layer(gotensor.tensor([[1.0, 10.0]], device=device))
    output.backward()
    assert output.tolist() == [[33]] and layer.weight.grad.tolist() == [[1, 10]]


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolution_sums_each_groups_window(device, rank):
    layer = getattr(nn, f"Conv{rank}d")(4, 2, 3, padding="same", groups=2, bias=False).to(device)
    nn.init.ones_(layer.weight)
    output = layer(gotensor.ones(1, 4, *[3] * rank, device=device))
    assert output.shape == (1, 2, *[3] * rank)
    assert (output.min().item(), output.max().item()) == (2 * 2**rank, 2 * 3**rank)


def test_max_pool_returns_places_if_asked(device):
    x = gotensor.tensor([[[1.0, 5, 2], [3, 4, 0]]], device=device)
    values, places = nn.MaxPool2d(2, ceil_mode=True, return_indices=True)(x)
    assert (values.tolist(), places.tolist()) == ([[[5, 2]]], [[[1, 2]]])
    assert nn.MaxPool1d(2, 1)(x).tolist() == [[[5, 5], [4, 4]]]


def test_embedding_skips_padding_and_can_average_gradients(device):
    layer = nn.Embedding(4, 1, padding_idx=-1, scale_grad_by_freq=True, device=device)
    output = layer(gotensor.tensor([0, 0, 1, 3], device=device))
    output.backward(gotensor.tensor([[1.0], [3], [5], [7]], device=device))
    assert output[3].item() == 0
    assert layer.weight.grad.flatten().tolist() == [2, 5, 0, 0]


def test_dropout_scales_survivors_and_rests_in_eval(device):
    x = gotensor.ones(2, 20, 2, 2, device=device)
    assert set(nn.Dropout(0.75)(x).flatten().tolist()) == {0, 4}
    assert set(nn.Dropout2d()(x).sum((2, 3)).flatten().tolist()) == {0, 8}
    assert set(nn.Dropout3d()(x[0].unsqueeze(1)).sum((1, 2, 3)).tolist()) == {0, 8}
    assert nn.Dropout().eval()(x).equal(x)


@pytest.mark.parametrize(
    "make",
    [
        lambda **kw: nn.Linear(2, 2, **kw),
        lambda **kw: nn.Conv2d(1, 1, 1, **kw),
        lambda **kw: nn.Embedding(2, 2, **kw),
        nn.PReLU,
    ],
)
def test_parameters_follow_the_default_type_and_the_arguments(device, make):
    default = gotensor.cuda.DoubleTensor if device == "cuda" else gotensor.DoubleTensor
    gotensor.set_default_tensor_type(default)
    assert {parameter.type() for parameter in make().parameters()} == {default().type()}
    chosen = make(device="cpu", dtype=gotensor.float16)
    assert {parameter.type() for parameter in chosen.parameters()} == {"torch.HalfTensor"}


def test_a_convolution_pads_as_its_mode_says(device):
    layer = nn.Conv1d(1, 1, 3, padding=1, bias=False, padding_mode="reflect", device=device)
    nn.init.ones_(layer.weight)
    assert layer(gotensor.tensor([[1.0, 2, 4]], device=device)).tolist() == [[5, 7, 8]]


def test_batch_norm_loads_a_checkpoint_from_before_it_counted_batches(device):
    layer = nn.BatchNorm1d(1, eps=0, device=device).eval()
    old = {"weight": 2.0, "bias": 1.0, "running_mean": 3.0, "running_var": 4.0}
    layer.load_state_dict({name: gotensor.tensor([value]) for name, value in old.items()})
    assert layer(gotensor.tensor([[7.0]], device=device)).item() == 5


def test_data_parallel_keeps_the_classes_of_containers(cuda):
    class Batch(dict):
        pass

    model = nn.DataParallel[nn.Identity](nn.Identity(), [0])
    batch = model(Batch(x=[gotensor.ones(1)], counts=defaultdict(int, a=1)))
    assert (type(batch), batch["x"][0].is_cuda, batch["counts"]) == (Batch, True, {"a": 1})


def test_data_parallel_brings_the_input_to_its_module():
    model = nn.DataParallel(nn.Linear(2, 1))
    weight = model.module.weight
    model(gotensor.ones(3, 2)).sum().backward()
    assert weight.is_cuda == gotensor.cuda.is_available()
    assert weight.grad.tolist() == [[3, 3]]
    assert list(model.state_dict()) == ["module.weight", "module.bias"]


@pytest.mark.parametrize(
    ("loss", "inputs", "targets", "each"),
    [
        (nn.L1Loss, [1.0, 2], [3.0, 2.5], [2, 0.5]),
        (nn.MSELoss, [1.0, 2], [3.0, 2.5], [4, 0.25]),
        (nn.SmoothL1Loss, [1.0, 2], [3.0, 2.5], [1.5, 0.125]),
        (nn.BCELoss, [0.5, 0.75], [1.0, 0], [math.log(2), math.log(4)]),
        (nn.BCEWithLogitsLoss, [0.0, 2], [1.0, 0], [math.log(2), softplus(2)]),
        (nn.NLLLoss, [[-1.0, -2], [-3, -4]], [1, 0], [2, 3]),
        (nn.CrossEntropyLoss, [[0.0, 0], [2, 0]], [0, 1], [math.log(2), softplus(2)]),
    ],
)
def test_loss_reduces_as_asked_in_either_way(device, loss, inputs, targets, each):
    pair = gotensor.tensor(inputs, device=device), gotensor.tensor(targets, device=device)
    assert loss()(*pair).item() == pytest.approx(sum(each) / 2)
    assert loss(reduction="none")(*pair).tolist() == pytest.approx(each)
    with pytest.warns(UserWarning, match="reduction='sum'"):
        assert loss(size_average=False)(*pair).item() == pytest.approx(sum(each))


def test_class_weights_move_with_the_loss(device):
    loss = nn.NLLLoss(gotensor.tensor([1.0, 3])).to(device)
    scores = gotensor.tensor([[-4.0, 0], [0, -8]], device=device)
    assert loss(scores, gotensor.arange(2, device=device)).item() == 7


def test_a_target_that_broadcasts_gets_a_warning():
    with pytest.warns(UserWarning, match=r"\[2, 1\] but the target \[2\]"):
        F.mse_loss(gotensor.ones(2, 1), gotensor.ones(2))
