"""A checkpoint frees its activations, and changes no gradient."""

import gc
import weakref

import pytest

import gotensor as T
from gotensor.nn import functional as F
from gotensor.testing import assert_close
from gotensor.utils.checkpoint import CheckpointError, checkpoint, checkpoint_sequential

both_modes = pytest.mark.parametrize("reentrant", [True, False])


def directly(function, *args, use_reentrant, **kwargs):
    return function(*args, **kwargs)


def assert_same_either_way(run):
    outcomes = []
    for call in (checkpoint, directly):
        T.manual_seed(1)
        outcomes.append((run(call), T.rand(2)))
    assert_close(*outcomes)


@both_modes
def test_gradients_and_draws_are_unchanged(device, reentrant):
    def run(call):
        x, w = (T.randn(4, 4, device=device, requires_grad=True) for _ in range(2))
        y, n = call(lambda a, n: (F.dropout(a @ w).tanh(), n), x, 3, use_reentrant=reentrant)
        (y * T.rand_like(y) * n).sum().backward()
        return x.grad, w.grad, T.rand(2, device=device)

    assert_same_either_way(run)


@both_modes
def test_the_second_run_has_the_first_ones_autocast(reentrant):
    def run(call):
        x, layer = T.randn(2, 4, requires_grad=True), T.nn.Linear(4, 4)
        with T.autocast("cpu", T.bfloat16):
            y = call(lambda a: layer(a).tanh(), x, use_reentrant=reentrant)
        y.sum().backward()
        return y, x.grad, layer.weight.grad

    assert_same_either_way(run)


def test_closures_nesting_keywords_and_second_derivatives():
    def run(call):
        w, x = T.randn(3, requires_grad=True), T.randn(3)
        outer = w.exp()

        def inner(pair, *, power):
            return {"y": [(pair[0] * outer).sin() ** power], "label": "text"}

        def block(a):
            return call(inner, (a * w, None), power=2, use_reentrant=False)["y"][0].tanh()

        y = call(block, x, use_reentrant=False).sum()
        first = T.autograd.grad(y, (w, outer), create_graph=True)
        (first[0].square().sum() + y).backward()
        return first, w.grad

    assert_same_either_way(run)


def test_writes_within_and_after_the_function():
    def run(call):
        def block(a):
            b = a * a
            b[0].mul_(a[1])
            return b.relu_().sin()

        x = T.randn(2, 3, requires_grad=True)
        call(block, x, use_reentrant=False).mul_(x).sum().backward()
        return x.grad

    assert_same_either_way(run)


@both_modes
def test_activations_are_freed_until_and_after_backward(reentrant):
    x = T.rand(1 << 18, requires_grad=True)
    x.grad, size = T.zeros_like(x), x.numel() * x.element_size()
    gc.collect()
    before = T._C._host_bytes_in_use()
    y = checkpoint(lambda a: a.sin().exp().cos().tanh().sum(), x, use_reentrant=reentrant)
    assert T._C._host_bytes_in_use() - before < size / 2
    for _ in range(2):
        y.backward(retain_graph=True)
        assert T._C._host_bytes_in_use() - before < size / 2
    (once,) = T.autograd.grad(x.sin().exp().cos().tanh().sum(), x)
    assert_close(x.grad, 2 * once)


@both_modes
def test_the_function_goes_with_the_graph(reentrant):
    layer = T.nn.Tanh()
    watch = weakref.ref(layer)
    y = checkpoint(layer, T.ones(2, requires_grad=True), use_reentrant=reentrant)
    del layer, y
    T.ones(1)
    assert watch() is None


@both_modes
def test_all_but_the_last_segment_run_twice(reentrant):
    calls = []
    layers = [lambda x, i=i: calls.append(i) or x.sin() for i in range(5)]
    checkpoint_sequential(layers, 2, T.ones(1, requires_grad=True), reentrant).backward()
    assert calls == [0, 1, 2, 3, 4, 0, 1]


@both_modes
def test_an_overwritten_argument_is_an_error(reentrant):
    x = T.ones(1, requires_grad=True) * 2
    y = checkpoint(T.sin, x, use_reentrant=reentrant)
    x += 1
    with pytest.raises(RuntimeError, match="modified in place"):
        y.backward()


def test_an_overwritten_parameter_is_an_error():
    w = T.ones(1, requires_grad=True)
    y = checkpoint(lambda a: a * w, T.ones(1, requires_grad=True), use_reentrant=False)
    w.detach().add_(1)
    with pytest.raises(RuntimeError, match="modified in place"):
        y.backward()


def test_what_would_give_wrong_gradients_is_refused():
    x, sizes = T.ones(3, requires_grad=True), [2, 3]
    with pytest.raises(CheckpointError, match="must do the same"):
        checkpoint(lambda a: a[: sizes.pop()].exp().sum(), x, use_reentrant=False).backward()
    with pytest.raises(RuntimeError, match="use_reentrant=False"):
        T.autograd.grad(checkpoint(T.sum, x, use_reentrant=True), x)
    with pytest.raises(ValueError, match="dim"):
        checkpoint(T.sum, x, dim=0, use_reentrant=True)
    with pytest.warns(UserWarning, match="no input requires grad"):
        checkpoint(T.sum, x.detach(), use_reentrant=True)
