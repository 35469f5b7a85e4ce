"""Runs the cases in a JSON file under whichever `torch` this is, and prints their results as JSON.

It runs on Python 3.7 too. Each result comes with the generators' next draws, so a case that takes
more random numbers than it used to differs as well.
"""

import ast
import copy
import json
import random
import sys
from importlib import import_module

import numpy as np
import torch
from PIL import Image
from torch import nn, optim

POOL = np.random.RandomState(0).randn(5000).astype("f")
starts = []


def R(*shape):
    """Fixed numbers, which owe nothing to torch's generator."""
    start = starts.pop() * 31
    return torch.from_numpy(POOL[start : start + int(np.prod(shape))].reshape(shape).copy())


def G(function, *operands):
    """A function's result and its operands' gradients."""
    tensors = [x.clone() if torch.is_tensor(x) else x for x in operands]
    leaves = [x.requires_grad_() for x in tensors if getattr(x, "dtype", 0) == torch.float32]
    result = first = function(*tensors)
    while isinstance(first, tuple):
        first = first[0]
    if first.requires_grad:
        (first * torch.linspace(1, 2, first.numel() + 1)[:-1].view(first.shape)).sum().backward()
    return result, [leaf.grad for leaf in leaves]


def L(layer, *inputs):
    """A layer's first weights, its result and gradients in training, and its result afterwards."""
    weights = sorted(copy.deepcopy(dict(layer.state_dict())).items())
    trained = G(layer, *inputs)
    return weights, trained, [p.grad for p in layer.parameters()], layer.eval()(*inputs)


def descend(make, scale):
    """A weight and its gradient after four steps."""
    weight = nn.Parameter(R(5))
    optimizer = make([weight])

    def closure():
        optimizer.zero_grad()
        loss = ((weight - 1) ** 4).sum() * scale
        loss.backward()
        return loss

    for _ in range(4):
        optimizer.step(closure)
    return weight, weight.grad


def schedule(make, habit):
    """The rates of eight epochs, for one habit of stepping a scheduler."""
    optimizer = optim.SGD([nn.Parameter(R(1))], 1.0, momentum=0.9)
    scheduler, seen = make(optimizer, -1), []
    for epoch in range(8):
        if habit == "edit":
            optimizer.param_groups[0]["lr"] *= 0.9
        if habit in ("first", "edit", "epoch", "jump"):
            scheduler.step({"epoch": epoch, "jump": 2 * epoch + 1}.get(habit))
        seen += [optimizer.param_groups[0]["lr"], scheduler.get_lr(), scheduler.last_epoch]
        optimizer.step()
        if habit in ("last", "resume"):
            scheduler.step()
        if habit == "resume" and epoch == 2:
            scheduler = make(optimizer, epoch)
    return seen


def described(value):
    if torch.is_tensor(value):
        return [str(value.dtype), list(value.shape), value.detach().reshape(-1).tolist()]
    if isinstance(value, dict):
        return described(list(value.items()))
    if isinstance(value, (list, tuple)):
        return [described(item) for item in value]
    return np.asarray(value).tolist() if isinstance(value, (np.ndarray, Image.Image)) else value


def scope():
    starts[:] = range(99)
    T, x, y = torch.tensor, R(3, 3), R(3, 3)
    return dict(
        globals(),
        T=T,
        F=nn.functional,
        D=torch.distributions,
        S=optim.lr_scheduler,
        V=import_module(sys.argv[2] + ".transforms"),
        data=import_module("torch.utils.data"),
        x=x,
        y=y,
        dd=y.double(),
        z=T([[0.0, 1, 1], [0, 0, 0], [-1, -1, 0.5]]),
        z2=T([[0.0, 1, 0], [0, 2, 0], [-1, 1, 2.5]]),
        i=T([[7, -7, 2], [0, 3, 3], [5, -1, 9]]),
        j=T([[0, 1, 2], [2, 1, 0], [1, 0, 2]]),
        t3=T([0, 2, 1]),
        k=T(3),
        h=T(2.5),
        b=(x > 0).byte(),
        e=torch.zeros(0),
        im=R(2, 4, 5, 5),
        seq=R(4, 2, 3),
        vol=R(2, 4, 4, 4, 4),
        picture=Image.fromarray((POOL[:360] * 40 + 128).astype("uint8").reshape(10, 12, 3)),
    )


def run(case):
    names = scope()
    for seed in (torch.manual_seed, random.seed, np.random.seed):
        seed(1)
    tree = ast.parse(case)
    last = ast.Expression(tree.body.pop().value)
    try:
        exec(compile(tree, "case", "exec"), names)
        result = eval(compile(last, "case", "eval"), names)
    except Exception as error:
        return {"raises": repr(error)}
    return [described(result), torch.rand(1).item(), random.random()]


with open(sys.argv[1]) as file:
    print(json.dumps([run(case) for case in json.load(file)]))
