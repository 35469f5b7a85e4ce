"""Optimizers: their steps, groups and state dicts."""

import copy
import pickle

import pytest

import gotensor
from gotensor import nn, optim
from gotensor.optim.optimizer import required

WITH_STATE = [
    (optim.SGD, {"momentum": 0.9}),
    (optim.Adam, {"amsgrad": True}),
    (optim.AdamW, {}),
    (optim.RMSprop, {"momentum": 0.5, "centered": True}),
]


def one(device=None):
    return nn.Parameter(gotensor.ones(1, device=device))


def descend(optimizer, steps):
    """Minimises the square of the one parameter, and returns its value after each step."""
    (parameter,) = optimizer.param_groups[0]["params"]
    values = []
    for _ in range(steps):
        optimizer.zero_grad()
        parameter.square().sum().backward()
        optimizer.step()
        values.append(parameter.item())
    return values


@pytest.mark.parametrize(
    ("kind", "options", "values"),
    [
        (optim.SGD, {}, [0.8, 0.64]),
        (optim.SGD, {"maximize": True}, [1.2, 1.44]),
        (optim.SGD, {"weight_decay": 1}, [0.7, 0.49]),
        (optim.SGD, {"momentum": 0.5, "dampening": 0.5}, [0.8, 0.62]),
        (optim.SGD, {"momentum": 0.5, "nesterov": True}, [0.7, 0.44]),
        (optim.Adam, {"betas": (0.5, 0.0)}, [0.9, 0.9 - 0.1 * (1.4 / 0.75) / 1.8]),
        (optim.Adam, {"betas": (0, 0), "amsgrad": True}, [0.9, 0.81]),
        (optim.AdamW, {"betas": (0.0, 0.0), "weight_decay": 1}, [0.8, 0.62]),
        (optim.RMSprop, {"alpha": 0.75}, [0.8, 0.8 - 0.16 / 1.39**0.5]),
        (optim.RMSprop, {"alpha": 0.5, "centered": True}, [0.8, 0.8 - 0.16 / 0.59**0.5]),
        (optim.RMSprop, {"alpha": 0, "momentum": 0.5}, [0.9, 0.75]),
    ],
)
def test_two_steps_follow_the_algorithm(device, kind, options, values):
    assert descend(kind([one(device)], lr=0.1, **options), 2) == pytest.approx(values, rel=1e-5)


@pytest.mark.parametrize(("kind", "options"), WITH_STATE)
def test_a_step_leaves_gradients_and_unused_parameters_alone(device, kind, options):
    used, unused = one(device), one(device)
    used.grad = gotensor.ones_like(used)
    optimizer = kind([used, unused], weight_decay=0.1, **options)
    optimizer.step()
    optimizer.step()
    assert used.grad.item() == 1 and unused.item() == 1 and used.item() < 1
    assert unused not in optimizer.state and gotensor.is_grad_enabled()


@pytest.mark.parametrize(("kind", "options"), WITH_STATE)
def test_state_follows_the_parameter_under_any_default_type(device, kind, options):
    expected = descend(kind([one()], **options), 3)
    default = gotensor.cuda.DoubleTensor if device == "cuda" else gotensor.DoubleTensor
    gotensor.set_default_tensor_type(default)
    optimizer = kind([one()], **options)
    assert descend(optimizer, 3) == pytest.approx(expected)
    for name, tensor in optimizer.state_dict()["state"][0].items():
        assert isinstance(tensor, gotensor.DoubleTensor if name == "step" else default)


@pytest.mark.parametrize(("kind", "options"), WITH_STATE)
def test_training_resumes_from_a_state_dict_on_another_device(device, kind, options):
    parameter = one()
    optimizer = kind([parameter], lr=0.05, **options)
    descend(optimizer, 2)
    resumed = kind([nn.Parameter(parameter.detach().to(device, gotensor.float64))])
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert descend(resumed, 3) == pytest.approx(descend(optimizer, 3), rel=1e-5)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize(("kind", "options"), WITH_STATE)
def test_a_copy_goes_on_alike(kind, options, duplicate):
    optimizer = kind([one()], **options)
    descend(optimizer, 2)
    assert descend(duplicate(optimizer), 2) == descend(optimizer, 2)


@pytest.mark.parametrize(("kind", "options"), WITH_STATE)
def test_gradients_flow_through_differentiable_steps(kind, options):
    def after_two_steps(start):
        weight = start.clone()
        optimizer = kind([weight], lr=0.1, weight_decay=0.1, differentiable=True, **options)
        for gradient in (start.sin(), start * 3):
            weight.grad = gradient
            optimizer.step()
        return weight

    start = gotensor.tensor(0.7, dtype=gotensor.float64, requires_grad=True)
    (slope,) = gotensor.autograd.grad(after_two_steps(start), start)
    difference = after_two_steps(start + 1e-6) - after_two_steps(start - 1e-6)
    assert slope.item() == pytest.approx(difference.item() / 2e-6, rel=1e-6)


def test_an_old_checkpoint_loads():
    group = {"lr": 0.1, "betas": (0.0, 0.0), "eps": 0, "weight_decay": 1, "params": [140230]}
    state = {"step": 7, "exp_avg": gotensor.ones(1), "exp_avg_sq": gotensor.ones(1)}
    optimizer = optim.AdamW([one()])
    optimizer.load_state_dict({"state": {140230: state}, "param_groups": [group]})
    assert descend(optimizer, 1) == pytest.approx([0.8])
    assert optimizer.state_dict()["state"][0]["step"].item() == 8


def test_a_state_dict_of_other_groups_is_refused():
    with pytest.raises(ValueError, match=r"expected groups of \[1\] parameters, got \[2\]"):
        optim.SGD([one()]).load_state_dict(optim.SGD([one(), one()]).state_dict())


def test_groups_have_their_own_options_which_can_change():
    first, second = one(), one()
    optimizer = optim.SGD([{"params": first}], lr=gotensor.tensor(0.25))
    optimizer.add_param_group({"params": [second], "lr": 0.1})
    optimizer.param_groups[1]["lr"] = 0.5
    (first + second).backward()
    optimizer.step()
    assert (first.item(), second.item()) == (0.75, 0.5)
    with pytest.raises(ValueError, match="one group only"):
        optimizer.add_param_group({"params": first})


def test_named_parameters_keep_their_names():
    (group,) = optim.SGD(nn.Linear(1, 1).named_parameters()).state_dict()["param_groups"]
    assert (group["param_names"], group["params"]) == (["weight", "bias"], [0, 1])


def test_a_closure_runs_with_gradients_on():
    parameter = one()

    def closure():
        loss = parameter * 3
        loss.backward()
        return loss

    with gotensor.no_grad():
        assert optim.SGD([parameter], lr=0.5).step(closure).item() == 3
        assert not gotensor.is_grad_enabled()
    assert parameter.item() == -0.5


def test_users_can_build_on_the_base_class():
    class SignDescent(optim.Optimizer):
        def __init__(self, params, lr=required):
            super().__init__(params, {"lr": lr})

        @gotensor.no_grad()
        def step(self):
            for group in self.param_groups:
                for parameter in group["params"]:
                    parameter.sub_(parameter.grad.sign(), alpha=group["lr"])

    with pytest.raises(ValueError, match="'lr' has no default"):
        SignDescent([one()])
    optimizer = SignDescent([{"params": one(), "lr": 0.25}])
    assert descend(optimizer, 2) == [0.75, 0.5]
    assert repr(optimizer) == "SignDescent (\nParameter Group 0\n    lr: 0.25\n)"
