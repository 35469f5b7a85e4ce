"""Layers at sizes that reach their fused kernels give PyTorch's results, to the second order."""

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import gotensor

NORMS = [
    ("F.layer_norm(x, [37], w, b)", "x=3x50x37 w=37 b=37"),
    ("F.layer_norm(x, [3, 1500], w)", "x=5x3x1500 w=3x1500"),
    ("F.layer_norm(x, [37], w, b)", "x=37 w=37 b=37"),
    ("F.layer_norm(x.mT, [9])", "x=9x20"),
    ("F.layer_norm(x.detach(), [9], w, b)", "x=300x9 w=9 b=9"),
    ("F.rms_norm(x, [21], w)", "x=70x21 w=21"),
    ("F.batch_norm(x, None, None, w, b, True)", "x=5x3x7x9 w=3 b=3"),
    ("F.batch_norm(x, None, None, w, b, True)", "x=1x1x2500 w=1 b=1"),
    ("F.batch_norm(x, None, None, None, None, True)", "x=5x3x11"),
    ("F.batch_norm(x, None, None, w, b, True)", "x=40x19 w=19 b=19"),
    ("F.batch_norm(x, b.detach(), w.detach().exp(), w, b)", "x=2x3x15x15 w=3 b=3"),
    ("F.batch_norm(x, b.detach(), w.detach().abs() + 1, w, b)", "x=300x19 w=19 b=19"),
    ("F.instance_norm(x, None, None, w, b)", "x=4x3x11 w=3 b=3"),
    ("F.group_norm(x, 2, w, b)", "x=3x6x5x3 w=6 b=6"),
    ("F.group_norm(x, 1, w, b)", "x=7x12 w=12 b=12"),
    ("F.group_norm(x, 3)", "x=3x6x5"),
    ("F.batch_norm(x, None, None, w, b, True)", "x=9001x17 w=17 b=17"),
    ("F.batch_norm(x, None, None, w, None, True)", "x=70x1100 w=1100"),
    ("F.batch_norm(x.permute(0, 3, 1, 2), None, None, None, None, True)", "x=3x9x5x6"),
    ("F.group_norm(x.permute(0, 3, 1, 2), 2, w, b)", "x=3x9x15x6 w=6 b=6"),
    ("F.group_norm(x.permute(0, 3, 1, 2), 6, w)", "x=1x2x3x6 w=6"),
    ("F.group_norm(x.permute(0, 3, 1, 2), 3).contiguous()", "x=2x9x9x1200"),
]
SOFTMAXES = [
    (f"x.{name}({dim})", f"x={shape}")
    for name in ("softmax", "log_softmax")
    for shape, dim in [
        ("5x37", 1),
        ("2x4500", -1),
        ("37x601", 0),
        ("3x40x29", 1),
        ("4x9x1", 1),
        ("2x200x150", 1),
    ]
]
DROPOUTS = [("F.dropout(x, 0.3)", "x=50x61"), ("F.dropout(x.mT, 0.9)", "x=13x7")]
ATTENTIONS = [
    (f"attend(q, k, v, {options})", shapes)
    for shapes in ("q=2x3x7x5 k=2x3x9x5 v=2x3x9x4", "q=1x2x201x8 k=1x2x130x8 v=1x2x130x8")
    for options in (
        "",
        "is_causal=True, scale=0.3",
        "dropout_p=0.3",
        "dropout_p=0.3, is_causal=True",
        "T.rand(q.size(2), k.size(2)) < 0.2",
        "T.rand(q.size(2), 1) < 0.5",
        "T.randn(len(q), 1, 1, k.size(2), dtype=q.dtype)",
    )
] + [
    ("attend(q, q, q)", "q=2x2x6x3"),
    ("attend(*q.permute(2, 0, 3, 1, 4), is_causal=True)", "q=2x11x3x4x5"),
    ("attend(q.mT, k.expand(2, 2, 6, 3), k.expand(2, 2, 6, 3))", "q=2x2x3x5 k=6x3"),
]
RECURRENCES = [
    (f"recur(nn.{layer}, {input}, h)", "x=6x13x5 h=4x13x21")
    for layer in (
        "LSTM(5, 21, 2, dropout=0.2, bidirectional=True)",
        "GRU(5, 21, 2, bidirectional=True)",
        "GRU(5, 21, 4, bias=False)",
        "RNN(5, 21, 4)",
        "RNN(5, 21, 2, 'relu', bidirectional=True)",
    )
    for input in ("x", "x[:2]", "nn.utils.rnn.pack_padded_sequence(x, [6] * 3 + [4] * 9 + [1])")
]


def helpers(T, leaves):
    """What the cases call. A recurrent layer's parameters join the leaves."""

    def attend(*args, **options):
        if T is gotensor:
            return T.nn.functional.scaled_dot_product_attention(*args, **options)
        # PyTorch's fused kernel has no second derivative.
        with sdpa_kernel(SDPBackend.MATH):
            return T.nn.functional.scaled_dot_product_attention(*args, **options)

    def recur(layer, x, h):
        leaves.update(layer.to(h.dtype).named_parameters())
        output, state = layer(x, (h, h.cos()) if layer.mode == "LSTM" else h)
        output = output if T.is_tensor(output) else output.data
        return T.cat([part.flatten() for part in (output, *state)])

    return {"T": T, "F": T.nn.functional, "nn": T.nn, "attend": attend, "recur": recur}


def derivatives(T, code, shapes, dtype):
    """The results, their gradients by a plain pass, and the gradients of those."""
    draws = np.random.default_rng(0)

    def draw(shape):
        return T.tensor(draws.normal(size=tuple(shape)), dtype=getattr(T, dtype))

    pairs = (pair.split("=") for pair in shapes.split())
    leaves = {name: draw(map(int, shape.split("x"))).requires_grad_() for name, shape in pairs}
    T.manual_seed(0)
    result = eval(code, helpers(T, leaves) | leaves)
    loss, inputs = (result.sin() * draw(result.shape)).sum(), list(leaves.values())
    first = T.autograd.grad(loss, inputs, retain_graph=True, allow_unused=True)
    again = T.autograd.grad(loss, inputs, create_graph=True, allow_unused=True)
    size = sum(grad.square().sum() for grad in again if grad is not None)
    second = T.autograd.grad(size, inputs, allow_unused=True)
    return [t.detach().numpy() for t in (result, *first, *second) if t is not None]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-12)])
@pytest.mark.parametrize(
    ("code", "shapes"), NORMS + SOFTMAXES + DROPOUTS + ATTENTIONS + RECURRENCES
)
def test_results_and_gradients_are_pytorchs(code, shapes, dtype, tolerance):
    found = derivatives(gotensor, code, shapes, dtype)
    for ours, theirs in zip(found, derivatives(torch, code, shapes, dtype), strict=True):
        np.testing.assert_allclose(ours, theirs, 0, tolerance * abs(theirs).max(), strict=True)


@pytest.mark.parametrize(("dtype", "step"), [("float16", 2**-10), ("bfloat16", 2**-7)])
@pytest.mark.parametrize(("code", "shapes"), NORMS + SOFTMAXES)
def test_a_half_type_gives_float64s_results_rounded(code, shapes, dtype, step):
    def results(T, wide):
        draws = np.random.default_rng(0)

        def draw(shape):
            return T.tensor(draws.normal(size=tuple(shape))).to(getattr(T, dtype)).to(wide)

        pairs = (pair.split("=") for pair in shapes.split())
        leaves = {name: draw(map(int, shape.split("x"))).requires_grad_() for name, shape in pairs}
        result = eval(code, helpers(T, leaves) | leaves)
        grads = T.autograd.grad(result, [*leaves.values()], draw(result.shape), allow_unused=True)
        return [t.detach().double().numpy() for t in (result, *grads) if t is not None]

    found = results(gotensor, getattr(gotensor, dtype))
    # The gradient of a softmax comes from its rounded result.
    steps = 4 if "softmax" in code else 1
    for ours, exact in zip(found, results(torch, torch.float64), strict=True):
        np.testing.assert_allclose(ours, exact, 0, steps * step * abs(exact).max(), strict=True)


@pytest.mark.parametrize("groups", [None, 2])
def test_channels_last_sets_that_are_nearly_constant_keep_their_digits(groups):
    values = np.random.default_rng(0).normal(size=(3, 7, 9, 4)).astype(np.float32)
    values[..., :2] += 3000

    def normalised(T, dtype):
        x, F = T.tensor(values, dtype=dtype).permute(0, 3, 1, 2), T.nn.functional
        return F.group_norm(x, groups) if groups else F.batch_norm(x, None, None, training=True)

    ours, exact = normalised(gotensor, gotensor.float32), normalised(torch, torch.float64)
    # The mean is a float32, whose steps near 3000 are 2.4e-4.
    np.testing.assert_allclose(ours.numpy(), exact.numpy(), 0, 2e-4)


@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_treats_infinities_and_nan_as_pytorch_does(name, dim):
    x = np.random.default_rng(0).normal(size=(30, 30)).astype(np.float32)
    x[1], x[:, 1], x[3, 4], x[29, 29] = -np.inf, -np.inf, np.inf, np.nan
    ours, theirs = (getattr(T.tensor(x), name)(dim).numpy() for T in (gotensor, torch))
    np.testing.assert_allclose(ours, theirs, 1e-5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_dropout_is_pytorchs_to_the_bit(dtype):
    def dropped(T):
        T.manual_seed(3)
        x = T.arange(3001).to(getattr(T, dtype))
        return [T.nn.functional.dropout(x, p).tolist() for p in (0.1, 0.37, 0.8)]

    assert dropped(gotensor) == dropped(torch)
