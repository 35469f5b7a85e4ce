"""Inference mode, and views made with gradients off, follow PyTorch's rules."""

import pytest
import torch

import gotensor
from support.outcomes import outcome, snippets

PRELUDE = """
import copy
from concurrent.futures import ThreadPoolExecutor
inference, nn, F = T.inference_mode, T.nn, T.nn.functional
with inference():
    made, made_leaf = T.ones(2, 2), T.ones(2, 2, requires_grad=True)
plain, leaf = T.ones(2, 2), T.ones(2, 2, requires_grad=True)
inside, quietly = (lambda f: inference()(f)()), (lambda f: T.no_grad()(f)())
def marks(*tensors):
    return [(t.is_inference(), t.requires_grad, t.is_leaf, t._base is None) for t in tensors]
def modes():
    return T.is_inference_mode_enabled(), T.is_grad_enabled()
"""

SNIPPETS = snippets("""
    modes(), inside(modes), inside(T.enable_grad()(modes)), inside(inference(False)(modes)), modes()
    quietly(inference(False)(modes)), inference(modes)(), inference(mode=True)(modes)()
    steps = inference()(lambda: (yield modes()))(); next(steps), modes()
    inside(lambda: ThreadPoolExecutor(1).submit(modes).result())
    marks(made, made[0], made.detach(), made.data, made.clone(), made + 1, made.contiguous())
    marks(*inside(lambda: (plain[0], leaf[0], plain.detach(), plain.data, leaf * 2, made[0])))
    marks(*inside(lambda: (T.tensor([1]), T.from_numpy(np.ones(1)), copy.deepcopy(leaf))))
    marks(*inside(T.enable_grad()(lambda: (leaf.add_(1), leaf * 2, leaf[0]))))
    marks(*inside(inference(False)(lambda: (leaf * 2, T.ones(1)))))
    marks(made_leaf * 2, made_leaf.sin(), made_leaf + plain, made_leaf[0], copy.deepcopy(made))
    marks(made + leaf, T.cat([made, leaf])), T.is_inference(made)
    marks(nn.RMSNorm(2)(made), F.scaled_dot_product_attention(made, made, leaf))
    marks(made_leaf.index_select(0, T.tensor([0])))
    inside(lambda: (made.add_(1), plain.add_(1), leaf.mul_(2))), plain._version
    made.add_(1)  # raises RuntimeError
    quietly(made.zero_)  # raises RuntimeError
    made[0] = 2  # raises RuntimeError
    made[0].fill_(2)  # raises RuntimeError
    made.t_()  # raises RuntimeError
    made.resize_(4)  # raises RuntimeError
    made.set_(plain)  # raises RuntimeError
    T.add(plain, plain, out=made)  # raises RuntimeError
    T.mm(plain, plain, out=made)  # raises RuntimeError
    made.detach().add_(1), made.data.add_(1), F.dropout(made, training=False, inplace=True)
    made._version  # raises RuntimeError
    made.requires_grad_()  # raises RuntimeError
    made.requires_grad = True  # raises RuntimeError
    nn.Parameter(made)  # raises RuntimeError
    marks(made.requires_grad_(False), nn.Parameter(made, False), inside(made.requires_grad_))
    made * leaf  # raises RuntimeError
    nn.Linear(2, 2)(made)  # raises RuntimeError
    F.cross_entropy(leaf, inside(lambda: T.tensor([0, 1])))  # raises RuntimeError
    (made.clone() * leaf).sum().backward(); leaf.grad
    marks(quietly(lambda: nn.Linear(2, 2)(made)))
    loss = (leaf * leaf).sum(); inside(loss.backward); marks(leaf.grad), leaf.grad
    y = (leaf * leaf).sum(); inside(lambda: leaf.add_(1)); y.backward()  # raises RuntimeError
    inside(lambda: plain[0]).add_(leaf[0])  # raises RuntimeError
    plain.data = made; marks(plain.add_(1))
    f = nn.BatchNorm1d(2); inside(lambda: f(plain)); f(leaf).sum().backward(); f.running_mean
    view = quietly(lambda: leaf[0]); marks(view, view * 2, view[0], view.detach()), str(view)
    view = quietly(leaf.t); (view * 2).sum().backward(); view.grad, leaf.grad
    view = quietly(leaf.t); (view * leaf).sum().backward(); leaf.grad
    view = quietly(leaf.t); view.register_hook(print).remove(); view.retain_grad()
    view = quietly(leaf.t); T.autograd.grad(view.sum(), view, allow_unused=True)
    quietly(lambda: leaf[0, 0]).backward()  # raises RuntimeError
    quietly(leaf.t).numpy()  # raises RuntimeError
    quietly(leaf.t).mul_(2)  # raises RuntimeError
    view = plain[0]; plain.requires_grad_(); marks(view)
""")


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_the_outcome_is_the_same(snippet):
    assert outcome(gotensor, PRELUDE + snippet) == outcome(torch, PRELUDE + snippet)
