"""The functional optimizers, Adafactor and Muon take PyTorch's steps."""

import inspect
from importlib import import_module

import numpy as np
import pytest
import torch

import gotensor

OPTIONS = {
    "lr": 0.05, "rho": 0.8, "eps": 1e-4, "weight_decay": 0.1, "lr_decay": 0.1, "beta1": 0.8,
    "beta2": 0.9, "lambd": 0.1, "t0": 1, "alpha": 0.7, "momentum_decay": 0.1, "dampening": 0,
    "step_size_min": 0.01, "step_size_max": 2, "etaminus": 0.5, "etaplus": 1.2,
}  # fmt: skip
SWITCHES = "maximize amsgrad centered nesterov decoupled_weight_decay"
SCALARS = {"state_steps": 0.0, "mus": 1.0, "etas": 0.05, "mu_products": 1.0}
NAMES = "adadelta adagrad adam adamax adamw asgd nadam radam rmsprop rprop sgd"


def numbers(value):
    return value.detach().double().numpy() if value.is_floating_point() else value.numpy()


def functional_steps(library, name, is_on, dtype):
    """Every list that a function was given, after seven calls."""
    library.manual_seed(0)
    dtype = getattr(library, dtype)
    function = getattr(import_module(f"{library.__name__}.optim.{name}"), name)
    arguments = inspect.signature(function).parameters
    given = OPTIONS | dict.fromkeys(SWITCHES.split(), is_on) | {"momentum": 0.5 * is_on}
    options = {key: given[key] for key in arguments if key in given}
    _, _, *keys = (k for k, a in arguments.items() if a.default is a.empty and k not in given)
    params = [library.randn(shape, dtype=dtype) for shape in ((2, 3), (4,))]

    def start(key, parameter):
        if key in SCALARS:
            return library.tensor(SCALARS[key])
        return None if name == "sgd" else library.full_like(parameter, 0.1 * (key == "step_sizes"))

    states = [[start(key, parameter) for parameter in params] for key in keys]
    for _ in range(7):
        function(params, [library.randn_like(p) for p in params], *states, **options)
    return [tensor for tensors in (params, *states) for tensor in tensors if tensor is not None]


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("is_on", [False, True])
@pytest.mark.parametrize("name", NAMES.split())
def test_a_function_updates_its_lists(name, is_on, dtype):
    results = (functional_steps(library, name, is_on, dtype) for library in (gotensor, torch))
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(numbers(ours), numbers(theirs), rtol=1e-4, atol=1e-5)


def test_sparse_adam_is_given_steps_that_are_already_counted():
    def stepped(library):
        weight, mean, square = library.ones(3, 3)
        grad = library.tensor([0.0, 2, -1]).to_sparse()
        options = {"eps": 1e-8, "beta1": 0.9, "beta2": 0.99, "lr": 0.1, "maximize": True}
        library.optim._functional.sparse_adam([weight], [grad], [mean], [square], [2], **options)
        return numbers(library.stack([weight, mean, square]))

    np.testing.assert_allclose(stepped(gotensor), stepped(torch), rtol=1e-6)


def trained(library, name, shapes, options):
    library.manual_seed(0)
    params = [library.nn.Parameter(library.randn(shape)) for shape in shapes]
    optimizer = getattr(library.optim, name)(params, **options)
    for _ in range(6):
        for parameter in params:
            parameter.grad = library.randn_like(parameter)
        optimizer.step()
        optimizer.load_state_dict(optimizer.state_dict())
    return params, optimizer.state_dict()


MATRICES = [(6, 3), (3, 6), (4, 4)]


@pytest.mark.parametrize(
    ("name", "shapes", "options", "tolerance"),
    [
        ("Adafactor", [(), (5,), (3, 4), (2, 3, 4)], {}, 1e-5),
        ("Adafactor", [(5,), (3, 4)], {"lr": 0.6, "d": 1.1, "weight_decay": 0.1}, 1e-5),
        (
            "Adafactor",
            [(5,), (3, 4)],
            {"eps": (0.9, 2), "beta2_decay": -0.3, "maximize": True},
            1e-5,
        ),
        # Its iteration is in bfloat16, where a last bit of a move is 0.4% of it.
        ("Muon", MATRICES, {"lr": 0.01}, 1e-3),
        (
            "Muon",
            MATRICES,
            {"lr": 0.01, "nesterov": False, "adjust_lr_fn": "match_rms_adamw"},
            1e-3,
        ),
    ],
)
def test_a_class_takes_the_same_steps_and_keeps_the_same_state(name, shapes, options, tolerance):
    (ours, saved), (theirs, expected) = (
        trained(each, name, shapes, options) for each in (gotensor, torch)
    )
    assert saved["param_groups"] == expected["param_groups"]
    for i, state in expected["state"].items():
        assert list(saved["state"][i]) == list(state)
        ours, theirs = [*ours, *saved["state"][i].values()], [*theirs, *state.values()]
    for got, want in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(numbers(got), numbers(want), atol=tolerance, strict=True)


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("Adafactor", (2,), {"d": 0.5}),
        ("Adafactor", (2,), {"beta2_decay": 1}),
        ("Adafactor", (2,), {"eps": (-1, 1)}),
        ("Muon", (2,), {}),
        ("Muon", (2, 2), {"adjust_lr_fn": "other"}),
        ("Muon", (2, 2), {"ns_steps": 100}),
    ],
)
def test_bad_options_are_refused(name, shape, options):
    for library in (gotensor, torch):
        with pytest.raises(ValueError):
            trained(library, name, [shape], options)
