"""Initialisers, and clipping of gradients."""

import math

import pytest

import gotensor
from gotensor import nn
from gotensor.nn import init


@pytest.mark.parametrize(
    ("fill", "options", "deviation"),
    [
        (init.xavier_uniform_, {"gain": 2}, 2 * math.sqrt(2 / 240)),
        (init.xavier_normal_, {}, math.sqrt(2 / 240)),
        (init.kaiming_uniform_, {"nonlinearity": "relu"}, math.sqrt(2 / 40)),
        (init.kaiming_normal_, {"a": 1, "mode": "fan_out"}, math.sqrt(1 / 200)),
    ],
)
def test_deviation_follows_the_fans(device, fill, options, deviation):
    weight = nn.Parameter(gotensor.empty(50, 10, 4, device=device))
    assert fill(weight, **options) is weight and weight.is_leaf
    assert weight.std().item() == pytest.approx(deviation, rel=0.06)


@pytest.mark.parametrize(("a", "b", "mean"), [(0, 3, 0.791), (1, 1.5, 1.224)])
def test_truncated_normal_stays_within_its_bounds(device, a, b, mean):
    values = init.trunc_normal_(gotensor.empty(1000, device=device), a=a, b=b)
    assert a <= values.min().item() and values.max().item() <= b
    assert values.mean().item() == pytest.approx(mean, abs=(b - a) / 40)


def test_eye_and_dirac_make_layers_pass_their_input_on(device):
    linear = nn.Linear(3, 3, bias=False, device=device)
    convolution = nn.Conv1d(4, 4, 3, padding=1, groups=2, bias=False, device=device)
    init.eye_(linear.weight)
    init.dirac_(convolution.weight, groups=2)
    x = gotensor.arange(12.0, device=device).view(1, 4, 3)
    assert linear(convolution(x)).tolist() == x.tolist()


def test_sparse_zeroes_a_share_of_each_column(device):
    weight = init.sparse_(gotensor.empty(10, 3, device=device), 0.25)
    assert (weight == 0).sum(0).tolist() == [3, 3, 3]


def test_a_generator_leaves_the_default_one_alone():
    state = gotensor.get_rng_state()
    draws = [
        init.xavier_normal_(gotensor.empty(2, 2), generator=gotensor.Generator().manual_seed(5))
        for _ in range(2)
    ]
    assert draws[0].equal(draws[1]) and gotensor.get_rng_state().equal(state)


def test_old_names_work_and_warn():
    with pytest.warns(FutureWarning, match="constant_"):
        assert init.constant(gotensor.empty(1), 3).item() == 3


def with_gradients(device, *gradients):
    parameters = [
        gotensor.zeros(len(values), device=device, requires_grad=True) for values in gradients
    ]
    for parameter, values in zip(parameters, gradients, strict=True):
        parameter.grad = gotensor.tensor(values, device=device)
    return parameters


def test_clipping_by_norm_treats_all_gradients_as_one_vector(device):
    parameters = with_gradients(device, [3.0], [0.0, -4.0])
    assert nn.utils.clip_grad_norm_(parameters, 10).item() == 5
    assert parameters[0].grad.item() == 3
    assert nn.utils.clip_grad_norm_([*parameters, gotensor.ones(1)], 2, "inf").item() == 4
    assert parameters[1].grad.tolist() == pytest.approx([0, -2])


def test_clipping_can_refuse_a_norm_that_is_not_finite(device):
    (parameter,) = with_gradients(device, [math.inf, 1.0])
    with pytest.raises(RuntimeError, match="norm is inf"):
        nn.utils.clip_grad_norm_(parameter, 1, error_if_nonfinite=True)
    nn.utils.clip_grad_value_(parameter, 2)
    assert parameter.grad.tolist() == [2, 1]
