"""Saved-tensor hooks replace what nodes keep, and change no gradient."""

import gc
import threading
import weakref

import pytest

import gotensor as T
from gotensor import nn
from gotensor.autograd.graph import disable_saved_tensors_hooks, save_on_cpu, saved_tensors_hooks
from gotensor.nn import functional as F
from gotensor.testing import assert_close
from gotensor.utils.checkpoint import checkpoint, set_checkpoint_early_stop


def same(x):
    return x


def listing(seen):
    return saved_tensors_hooks(lambda x: seen.append(x) or x, same)


def contiguous_copies():
    return saved_tensors_hooks(lambda x: x.clone(memory_format=T.contiguous_format), same)


class Cube(T.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        y = x**3
        ctx.save_for_backward(x, None, y)
        return y

    @staticmethod
    def backward(ctx, grad):
        x, _, y = ctx.saved_tensors
        return 3 * grad * y / x


LAYERS = {
    "function": lambda: Cube.apply,
    "convolution": lambda: nn.Conv1d(4, 2, 3),
    "batch_norm": lambda: nn.BatchNorm1d(4),
    "layer_norm": lambda: nn.LayerNorm(4),
    "group_norm": lambda: nn.GroupNorm(2, 4),
    "lstm": lambda: lambda x, layer=nn.LSTM(4, 3): layer(x)[0],  # noqa: B008
    "transformer": lambda: nn.TransformerEncoderLayer(4, 2, 8),
    "attention": lambda: lambda x: F.scaled_dot_product_attention(x, x, x),
    "pooling": lambda: nn.MaxPool1d(2),
    "in_place": lambda: lambda x: (x * 2).mul_(x).sigmoid_()[x > 1],
    "traced": lambda: T.trace(lambda x: x.sin().exp(), frozen=True),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("create_graph", [False, True])
def test_a_layer_saves_only_through_the_hooks(name, create_graph):
    layer, values = LAYERS[name](), T.rand(3, 4, 4).mT + 0.5

    def gradients(hooked):
        T.manual_seed(0)
        x = values.clone().requires_grad_()
        inner = x * 1
        if hooked:
            with contiguous_copies():
                y = layer(inner).sin()
            inner.detach().zero_()
        else:
            y = layer(inner).sin()
        (grad,) = T.autograd.grad(y.sum(), x, create_graph=create_graph)
        return grad, T.autograd.grad(grad.square().sum(), x) if create_graph else None

    assert_close(gradients(True), gradients(False), rtol=1e-4, atol=1e-4)


def test_packed_tensors_are_freed():
    x = T.rand(1 << 18, requires_grad=True)
    gc.collect()
    before = T._C._host_bytes_in_use()
    with saved_tensors_hooks(lambda t: t.shape, T.zeros):
        y = x.sin().exp().tanh().sum()
    assert T._C._host_bytes_in_use() - before < x.numel()
    y.backward()
    assert not x.grad.any()


@pytest.mark.parametrize("ending", ["backward", "dropped", "cycle"])
def test_what_a_hook_made_goes_with_the_graph(ending):
    class Box:
        pass

    boxes = []

    def pack(tensor):
        box = Box()
        box.tensor = tensor
        boxes.append(weakref.ref(box))
        return box

    with saved_tensors_hooks(pack, lambda box: box.tensor):
        y = T.ones(1, requires_grad=True).exp()
    if ending == "backward":
        y.backward()
    elif ending == "dropped":
        del y
    else:
        boxes[0]().result = y
        del y
        gc.collect()
    assert [box() for box in boxes] == [None]


def test_hooks_belong_to_a_thread_and_nest():
    x, outer, inner = T.ones(2, requires_grad=True), [], []
    with listing(outer):
        thread = threading.Thread(target=x.sin)
        thread.start()
        thread.join()
        with listing(inner):
            x.cos()
        x.sin(), x.tan()
    x.sin()
    assert (len(outer), len(inner)) == (2, 1)


def test_save_on_cpu_gives_the_same_gradients(device):
    x = T.rand(3, 3, device=device, requires_grad=True)
    for pin_memory in (False, True):
        with save_on_cpu(pin_memory):
            y = (x @ x.T).exp().sum()
        assert_close(T.autograd.grad(y, x), T.autograd.grad((x @ x.T).exp().sum(), x))


@pytest.mark.parametrize(
    ("pack", "unpack", "error", "text"),
    [
        (same, lambda x: None, TypeError, "must return a tensor"),
        (same, lambda x: x[:1], RuntimeError, "unpack hook returned"),
        (same, lambda x: x.to_sparse(), RuntimeError, "unpack hook returned"),
        (lambda x: x.add_(1), same, RuntimeError, "in place"),
        (lambda x: 1 / 0, same, ZeroDivisionError, "zero"),
    ],
)
def test_a_bad_hook_raises(pack, unpack, error, text):
    x = T.ones(2, requires_grad=True)
    with pytest.raises(error, match=text), saved_tensors_hooks(pack, unpack):
        x.sin().sum().backward()
    assert_close(T.autograd.grad(x.sin().sum(), x)[0], x.cos())


def test_hooks_can_be_forbidden():
    with disable_saved_tensors_hooks("not here"), pytest.raises(RuntimeError, match="not here"):
        save_on_cpu().__enter__()
    with save_on_cpu(), pytest.raises(RuntimeError, match="not here"):
        disable_saved_tensors_hooks("not here").__enter__()


@pytest.mark.parametrize(("early_stop", "ends"), [(True, 1), (False, 2)])
def test_a_checkpoint_stops_at_its_last_saved_tensor(early_stop, ends):
    seen, x = [], T.ones(1, requires_grad=True)

    def block(a):
        seen.append(b := a.exp())
        return b + 1

    checkpoint(block, x, use_reentrant=False, early_stop=early_stop).backward()
    with set_checkpoint_early_stop(early_stop):
        y = checkpoint(block, x, use_reentrant=False, early_stop=not early_stop)
    y.backward()
    assert len(seen) == 2 * ends
    assert_close(x.grad, 2 * x.exp())


def test_a_checkpoint_saves_its_arguments_through_outer_hooks():
    seen, x = [], T.ones(2, requires_grad=True)
    with listing(seen):
        y = checkpoint(lambda a: a.sin().exp().sum(), x, use_reentrant=False)
    y.backward()
    assert [t is x for t in seen] == [True]
    assert_close(x.grad, x.sin().exp() * x.cos())


@pytest.mark.parametrize("inside", [True, False])
def test_each_call_of_a_traced_checkpoint_has_its_own_gradient(inside):
    w = T.ones(3, requires_grad=True)

    def block(a):
        return (a * w).sin().exp().sum()

    traced = T.trace(block, frozen=True)

    def call(x):
        return checkpoint(block if inside else traced, x * 2, use_reentrant=False)

    call = T.trace(call, frozen=True) if inside else call
    inputs = [T.full((3,), float(i)) for i in range(4)]
    for x, y in [(x, call(x)) for x in inputs]:
        assert_close(T.autograd.grad(y, w), T.autograd.grad(block(x * 2), w))


def test_a_whole_traced_step_can_have_a_checkpoint():
    w = T.ones(3, requires_grad=True)

    @T.trace(frozen=True)
    def step(x):
        y = checkpoint(lambda a: (a * w).sin().sum(), x, use_reentrant=False)
        return T.autograd.grad(y, w)[0]

    for x in T.rand(3, 3):
        assert_close(step(x), x * x.cos())
