"""Optimizers take PyTorch's steps, and exchange state dicts with it."""

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import class_raised

LIBRARIES = (gotensor, torch)
CASES = [
    ("SGD", {}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.8, "nesterov": True, "maximize": True}),
    ("Adam", {}),
    ("Adam", {"lr": 0.05, "betas": (0.4, 0.6), "eps": 1e-3, "weight_decay": 0.1, "amsgrad": True}),
    ("Adam", {"lr": 0.05, "weight_decay": 0.5, "decoupled_weight_decay": True, "maximize": True}),
    ("AdamW", {"lr": 0.05}),
    ("AdamW", {"lr": 0.05, "weight_decay": 0.3, "amsgrad": True, "foreach": True}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "momentum": 0.5, "weight_decay": 0.1}),
    ("RMSprop", {"centered": True, "eps": 1e-3, "maximize": True}),
    ("ASGD", {"t0": 0, "lambd": 0.1, "weight_decay": 0.1}),
    ("NAdam", {"weight_decay": 0.1, "momentum_decay": 0.1}),
    ("RAdam", {"betas": (0.8, 0.9), "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("Rprop", {"step_sizes": (0.006, 0.03), "maximize": True}),
]


@pytest.fixture(params=[("FloatTensor", 2e-5), ("DoubleTensor", 1e-11)], ids=lambda pair: pair[0])
def tolerance(request):
    """Makes each tensor type the default in turn, and returns the error that suits it."""
    name, tolerance = request.param
    gotensor.set_default_tensor_type(getattr(gotensor, name))
    torch.set_default_dtype(getattr(torch, name).dtype)
    yield tolerance
    torch.set_default_dtype(torch.float32)


def build(library, name, options):
    library.manual_seed(3)
    nn = library.nn
    model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 2))
    unused = nn.Parameter(library.ones(1))
    groups = [
        {"params": model[0].parameters(), "lr": 0.02},
        {"params": [unused, *model[2].parameters()]},
    ]
    return model, getattr(library.optim, name)(groups, **options)


def train(library, model, optimizer, steps):
    library.manual_seed(steps)
    for _ in range(steps):
        optimizer.zero_grad()
        library.nn.functional.mse_loss(model(library.randn(8, 4)), library.randn(8, 2)).backward()
        optimizer.step()


def assert_alike(ours, theirs, tolerance):
    if isinstance(theirs, torch.Tensor):
        ours, theirs = ours.detach().numpy(), theirs.detach().numpy()
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        for key in theirs:
            assert_alike(ours[key], theirs[key], tolerance)
    else:
        assert ours == theirs


def moved(value, library):
    if isinstance(value, dict):
        return {key: moved(item, library) for key, item in value.items()}
    return library.from_numpy(value.numpy().copy()) if hasattr(value, "numpy") else value


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_weights_state_and_text_after_training(name, options, tolerance):
    outcomes = []
    for library in LIBRARIES:
        model, optimizer = build(library, name, options)
        train(library, model, optimizer, 12)
        outcomes.append({"text": repr(optimizer), **model.state_dict(), **optimizer.state_dict()})
    assert_alike(*outcomes, tolerance)


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_each_library_resumes_from_the_others_state(name, options):
    checkpoints = []
    for library in LIBRARIES:
        model, optimizer = build(library, name, options)
        train(library, model, optimizer, 4)
        checkpoints.append({"model": model.state_dict(), "optimizer": optimizer.state_dict()})

    weights = []
    for library, checkpoint in zip(LIBRARIES, reversed(checkpoints), strict=True):
        model, optimizer = build(library, name, {})
        model.load_state_dict(moved(checkpoint["model"], library))
        optimizer.load_state_dict(moved(checkpoint["optimizer"], library))
        train(library, model, optimizer, 5)
        weights.append(model.state_dict())
    assert_alike(*weights, 2e-5)


@pytest.mark.parametrize(
    "expression",
    [
        "SGD(p)",
        "SGD([])",
        "SGD([1])",
        "SGD([p * 2])",
        "SGD([{'params': {p}}])",
        "SGD([{'params': p}, {'params': p}])",
        "SGD([p, ('a', p)])",
        "SGD([p], -1)",
        "SGD([p], p.detach())",
        "SGD([p], nesterov=True)",
        "SGD([p], fused=True, foreach=True)",
        "SGD([p]).add_param_group([p])",
        "SGD([('a', p)]).add_param_group({'params': []})",
        "SGD([p]).load_state_dict({'state': {}, 'param_groups': []})",
        "Adam([p], betas=(0.9, 1.0))",
        "Adam([p], eps=-1)",
        "AdamW([p], weight_decay=-1)",
        "RMSprop([p], alpha=-1)",
        "RMSprop([p], momentum=-1)",
        "Optimizer([p], {}).step()",
    ],
)
def test_bad_input_raises_the_same_class(expression):
    def refusal(library):
        names = vars(library.optim) | {"p": library.ones(2, requires_grad=True)}
        return class_raised(eval, expression, names)

    assert refusal(gotensor) is refusal(torch)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    ("name", "options"), [*CASES, ("Adagrad", {}), ("Adadelta", {}), ("Adamax", {})], ids=str
)
def test_a_parameter_that_is_listed_twice(name, options, dtype):
    # PyTorch's foreach and its loop disagree here. gotensor follows the loop.
    options, outcomes = options | {"foreach": False}, []
    for library in LIBRARIES:
        twice, once = (
            library.tensor([1, -2], dtype=getattr(library, dtype), requires_grad=True) for _ in "ab"
        )
        with pytest.warns(UserWarning, match="twice|duplicate"):
            optimizer = getattr(library.optim, name)([twice, once, twice], **options)
        for _ in range(4):
            optimizer.zero_grad()
            (twice * once - 0.5).abs().square().sum().backward()
            optimizer.step()
        outcomes.append({"twice": twice, "once": once, **optimizer.state[twice]})
    assert_alike(*outcomes, 1e-9)
