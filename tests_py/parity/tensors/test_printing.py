"""Tensors print as PyTorch's do, character for character."""

import math
import random

import pytest
import torch

import gotensor

LIBRARIES = (gotensor, torch)
FLOATS = ["float32", "float32", "float64", "float16", "bfloat16"]
INTEGERS = {"int64": 10**12, "int32": 10**6, "int16": 999, "int8": 127, "uint8": 255, "bool": 1}


@pytest.fixture(autouse=True)
def default_options():
    yield
    for library in LIBRARIES:
        library.set_printoptions(profile="default")
        library.set_default_dtype(library.float32)


def random_floats(rng, count):
    scale, spread = 10 ** rng.choice([0, 0, 1, rng.uniform(-7, 10)]), rng.choice([0, 1, 3, 4])
    values = [rng.choice([1, 1, -1]) * scale * 10 ** rng.uniform(0, spread) for _ in range(count)]
    if rng.random() < 0.3:
        values = [float(round(value)) for value in values]
    special, share = [0.0, -0.0, math.nan, math.inf, -math.inf], rng.choice([0, 0, 0.2, 1])
    return [rng.choice(special) if rng.random() < share else value for value in values]


def random_options(rng):
    choices = {
        "precision": range(10),
        "threshold": [0, 5, 50, math.inf],
        "edgeitems": range(5),
        "linewidth": range(1, 130),
        "profile": ["default", "short", "full"],
        "sci_mode": [True, False],
    }
    share = rng.choice([0, 0.4])
    return {name: rng.choice(values) for name, values in choices.items() if rng.random() < share}


def random_printout(library, seed):
    rng = random.Random(seed)
    rank = rng.randrange(5)
    longest = [0, rng.choice([30, 1200]), 40, 12, 7][rank]
    shape = [0 if rng.random() < 0.03 else rng.randint(1, longest) for _ in range(rank)]
    name = rng.choice(FLOATS * 3 + list(INTEGERS))
    if name in INTEGERS:
        high = rng.choice([1, INTEGERS[name]])
        low = 0 if name in ("uint8", "bool") else -high
        values = [rng.randint(low, high) for _ in range(math.prod(shape))]
    else:
        values = random_floats(rng, math.prod(shape))
    wide = library.int64 if name in INTEGERS else library.float64
    tensor = library.tensor(values, dtype=wide).to(getattr(library, name)).reshape(shape)
    if name in FLOATS and rng.random() < 0.4:
        tensor = tensor.detach().requires_grad_()
        tensor = -tensor if rng.random() < 0.5 else tensor

    library.set_default_dtype(rng.choice([library.float32] * 3 + [library.float64]))
    library.set_printoptions(profile="default")
    library.set_printoptions(**random_options(rng))
    return repr(tensor)


@pytest.mark.parametrize("batch", range(10))
def test_random_tensors_under_random_options(batch):
    for seed in range(batch * 200, (batch + 1) * 200):
        assert random_printout(gotensor, seed) == random_printout(torch, seed), f"seed {seed}"


@pytest.mark.parametrize(
    "values",
    [[1, 1000], [1, 1001], [1.5, 1500], [1e8], [1e8 + 1], [1e-4], [9.9e-5], [9.99999, 1], [1e300]],
    ids=str,
)
def test_notation_changes_at_the_same_magnitudes(values):
    ours, theirs = (repr(library.tensor(values, dtype=library.float64)) for library in LIBRARIES)
    assert ours == theirs


def test_options_carry_over_between_calls_alike():
    calls = [{"precision": 2, "sci_mode": True}, {"linewidth": 30}, {"profile": "full"}, {}]
    for options in calls:
        for library in LIBRARIES:
            library.set_printoptions(**options)
        assert repr(gotensor.arange(12) / 8) == repr(torch.arange(12) / 8)


@pytest.mark.parametrize("shape", [(), (0,), (17,), (2, 3)], ids=str)
def test_subclasses_and_parameters(shape):
    def printouts(library):
        data = library.ones(shape)
        tagged = type("Tagged", (library.Tensor,), {})
        weight = type("Weight", (library.nn.Parameter,), {})
        tensors = [
            library.Tensor._make_subclass(tagged, data, True),
            library.nn.Parameter(data.double()),
            library.nn.Parameter(data, requires_grad=False),
            weight(data),
        ]
        return [repr(tensor) for tensor in tensors]

    assert printouts(gotensor) == printouts(torch)
