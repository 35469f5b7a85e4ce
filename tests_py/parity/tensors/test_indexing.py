"""Subscripts pick, assign and refuse as PyTorch's do."""

import random

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import describe, outcome, snippets
from support.subscripts import advanced_subscript, basic_subscript, with_tensors

SUBSCRIPTS = snippets("""
    True
    False
    ()
    []
    None, True, 0
    True, :, [0, 1]
    0, :, [0, 1]
    [0], ..., [1]
    :, [0], ..., [1]
    :, [0], None, [1]
    [[0, 1], [1, 2]]
    (0, 1),
    range(2), [0, 1]
    [True, False]
    :, mask
    :, i.int()
    T.tensor(1)
    T.tensor(1):
    [T.tensor(0), T.tensor(1)]
    np.int32(1)
    np.array(1)
    np.array([0, 1]), np.array([1, 2])
    np.array([0, 1], "uint32")
    cube > 5
    ..., ...
    -100:100
    2  # raises IndexError
    [2]  # raises IndexError
    [-3]  # raises IndexError
    0, 0, 0, 0  # raises IndexError
    mask  # raises IndexError
    [0, 1], [0, 1, 2]  # raises IndexError
    ::-1  # raises ValueError
    ::0  # raises ValueError
    1.0  # raises IndexError
    "a"  # raises TypeError
    v  # raises IndexError
    i.short()  # raises IndexError
""")

ASSIGNMENTS = snippets("""
    i[0] = 2.7; i
    i[mask] = 2.7; i
    x[0] = i; x
    x[[0, 1]] = i  # raises RuntimeError
    x[0] = v[None, None]; x
    x[0] = v[:2]  # raises RuntimeError
    x[0] = [1, 2, 3]  # raises TypeError
    x[0] = np.ones(3)  # raises TypeError
    x[:, i] += v; x
    x[x > 2] = v; x
    x[x > 1] = v  # raises RuntimeError
    v[[0, 0]] += 1; v
    v[1:] = v[:-1]  # raises RuntimeError
    v[1:] = v[:-1].clone(); v
    b = i.byte(); b[0] = 300  # raises RuntimeError
    b = i.byte(); b[0] = -1; b
    scalar[...] = 5; scalar
    scalar[0] = 5  # raises IndexError
    z = v.expand(2, 3); z[0] = 7; z
    z = v.expand(2, 3); z[[0]] = 7; z
    empty[:, [5]]
    empty[[0]]  # raises IndexError
    cube[:, mask.byte()]
""")


@pytest.mark.parametrize("subscript", SUBSCRIPTS)
@pytest.mark.parametrize("use", ["cube[{}]", "cube.__setitem__(np.s_[{}], -1), cube"])
def test_each_kind_of_subscript_agrees(use, subscript):
    assert outcome(gotensor, subscript, use) == outcome(torch, subscript, use)


@pytest.mark.parametrize("snippet", ASSIGNMENTS)
def test_assignments_agree(snippet):
    assert outcome(gotensor, snippet) == outcome(torch, snippet)


def pick_and_assign(library, seed):
    rng = random.Random(seed)
    shape = tuple(rng.randint(1, 4) for _ in range(rng.randint(1, 4)))
    values = library.tensor(np.arange(np.prod(shape), dtype=float).reshape(shape))
    subscript = list(rng.choice([basic_subscript, advanced_subscript])(rng, shape))
    if isinstance(subscript[0], slice) and rng.random() < 0.3:
        subscript[0] = rng.choice([0, -1])
    subscript = with_tensors(library, subscript)
    picked = values.requires_grad_()[subscript]
    (picked * picked).sum().backward()
    written = values.detach().clone()
    written[subscript] = -picked.detach()
    return describe(library, [picked, picked._base is values, values.grad, written])


def test_random_subscripts_agree():
    for seed in range(1000):
        assert pick_and_assign(gotensor, seed) == pick_and_assign(torch, seed), f"seed {seed}"
