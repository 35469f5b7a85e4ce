"""Random programs of views and in-place writes have PyTorch's values and gradients."""

import random

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import outcome, snippets
from support.samples import as_array, gradients
from support.subscripts import advanced_subscript, random_view, with_tensors

SHAPE = (3, 4, 3)
LEAVES = (2, *SHAPE)


def source_for(rng, target, pool):
    """A value with a history that broadcasts to the target, and shares no memory with it."""
    other = rng.choice(pool)
    if other.shape == target.shape:
        return other * 0.5
    return (other * 0.25).sin().sum() + 1


def write(library, rng, target, pool):
    source = source_for(rng, target, pool)
    # Until its grad_fn is read, PyTorch takes a view for a leaf if its base has just got a history.
    assert target.grad_fn or not target.requires_grad
    match rng.choice(["add", "scale", "copy", "zero", "assign", "mask", "put", "put", "neg"]):
        case "add":
            target.add_(source, alpha=2)
        case "scale":
            target *= 1.5
        case "copy":
            target.copy_(source)
        case "zero":
            target.zero_()
        case "assign":
            target[...] = source
        case "mask":
            target.masked_fill_(target.detach() > 0.6, -0.25)
        case "put" if target.dim():
            subscript = with_tensors(library, advanced_subscript(rng, tuple(target.shape)))
            target[subscript] = target[subscript] * source.sum().cos()
        case _:
            target.neg_()


def run(library, seed, shift=0):
    """A program's leaves, which are moved by `shift`, its tensors and a loss's gradients."""
    rng, values = random.Random(seed), np.random.default_rng(seed)
    leaves = [library.tensor(v, requires_grad=True) for v in values.normal(size=LEAVES) + shift]
    # One base has a history, one an unusual layout, and one gets a history only by being written.
    pool = [leaves[0] * 1, leaves[1].transpose(0, 2) * 1, library.tensor(values.normal(size=SHAPE))]
    for _ in range(14):
        chosen, action = rng.choice(pool), rng.random()
        if action < 0.4:
            pool.append(random_view(rng, tuple(chosen.shape))(chosen))
        elif action < 0.47:
            pool.append(chosen.reshape(-1))
        elif action < 0.55:
            pool.append(chosen.expand(2, *chosen.shape).sum(0))
        elif action < 0.6:
            pool.append(chosen.clone().unsqueeze_(0).transpose_(0, -1))
        else:
            write(library, rng, chosen, pool)
    loss = sum((tensor * tensor).sum() * (n + 1) for n, tensor in enumerate(pool))
    return leaves, pool, gradients(library, [loss], leaves, create_graph=True)


def stacked(tensors):
    return np.stack([as_array(tensor) for tensor in tensors])


@pytest.mark.parametrize("seed", range(200))
def test_views_and_writes_have_the_same_gradients(seed):
    (leaves, ours, first), (_, theirs, expected_first) = run(gotensor, seed), run(torch, seed)
    for got, expected in zip(ours + first, theirs + expected_first, strict=True):
        np.testing.assert_allclose(as_array(got), as_array(expected), 1e-9, 1e-9, strict=True)

    # PyTorch's own second derivative is wrong for one of these programs, so difference its first.
    direction, step = np.random.default_rng(0).normal(size=LEAVES), 1e-6
    above, below = (stacked(run(torch, seed, h * direction)[2]) for h in (step, -step))
    slope = (gotensor.stack(first) * gotensor.tensor(direction)).sum()
    # A program may overwrite all that it took from the leaves, which leaves the slope no history.
    second = stacked(gotensor.autograd.grad(slope + 0 * sum(leaves).sum(), leaves))
    scale = max(1, np.abs(second).max(), np.abs(above).max())
    np.testing.assert_allclose(second, (above - below) / (2 * step), rtol=0, atol=1e-6 * scale)


CORNERS = snippets("""
    w.backward()  # raises RuntimeError
    w.backward(i); w.grad
    w.backward(v); w.grad.data_ptr() == v.data_ptr()
    w.sum().backward(v)  # raises RuntimeError
    w.sum().backward(create_graph=True); w.grad
    w.t_()  # raises RuntimeError
    w.uniform_()  # raises RuntimeError
    w.data.add_(1); w._version
    w.detach().add_(1); w._version
    w[0].detach_()  # raises RuntimeError
    (w * 2).detach_()
    (w * 1).uniform_().sum().backward(); w.grad
    i[0] = w[1]; i
    v[0] = w[1]; v.sum().backward(); w.grad
    T.autograd.grad(w, w, v)
    T.autograd.grad(w.sum(), [w, w])
    T.autograd.grad(w.sum(), [])  # raises RuntimeError
    y = w * 2; y.sum().backward(inputs=[y]); y.grad, w.grad
    y = w * 2; y.retain_grad(); T.autograd.grad(y.sum(), w); y.grad
    y = w * 2; y.retain_grad(); y.mul_(3); y.sum().backward(); y.grad
    y = w * 2; z = y[:2]; z.retain_grad(); y.mul_(3); z.sum().backward(); z.grad
    y = w.sum(); w.requires_grad = False; y.backward(); w.grad
    y = (w * w).sum(); w.data = v * 5; y.backward(); w.grad
    z = v[:2].requires_grad_(); (z * 2).sum().backward(); z.grad, z.is_leaf
    z = v[:2]; v.add_(w); z.sum().backward(); w.grad
    (w * 0).norm().backward(); w.grad
    (w * 0).abs().sum().backward(); w.grad
    (w * 0 + w.detach().max() + w - w.detach()).max().backward(); w.grad
    T.maximum(w, v).sum().backward(); w.grad
    w.clamp(1, 3).sum().backward(); w.grad
    [repr(t) for t in (w + 1, w * 2, w.sum(), w.sum(0), w[0], w[:1], w[i], w @ w, w.relu())]
""")


@pytest.mark.parametrize("snippet", CORNERS)
def test_corner_cases_agree(snippet):
    assert outcome(gotensor, snippet) == outcome(torch, snippet)


@pytest.mark.parametrize("twice", ["y, y", "x, x", "y, x, y"])
def test_a_function_that_returns_one_tensor_twice(twice):
    def run(library):
        class Twice(library.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                return eval(twice, {"x": x, "y": x * 2})

            @staticmethod
            def backward(ctx, *grads):
                return sum(grad * 10**i for i, grad in enumerate(grads))

        x = library.ones(1, requires_grad=True)
        results = Twice.apply(x)
        sum(result * i for i, result in enumerate(results, 1)).backward()
        return results[0] is results[-1], [result.output_nr for result in results], x.grad.item()

    assert run(gotensor) == run(torch)
