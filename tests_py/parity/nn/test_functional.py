"""nn.functional gives PyTorch's results at the corners, and its class of exception."""

import itertools

import numpy as np
import pytest
import torch

import gotensor
from parity.support.side_by_side import compare
from support.outcomes import outcome, refusal, snippets

RESIZINGS = [
    {"mode": "nearest"},
    {"mode": "nearest-exact"},
    *(
        {"mode": mode, "align_corners": aligned, "antialias": antialias}
        for mode in ("bilinear", "bicubic")
        for aligned, antialias in itertools.product((False, True), repeat=2)
    ),
]


@pytest.mark.parametrize("options", RESIZINGS, ids=str)
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_interpolation_picks_and_weighs_the_same_pixels(options, dtype):
    rng = np.random.default_rng(0)
    for _ in range(20):
        image = rng.integers(0, 256, (1, 3, *rng.integers(7, 15, 2))).astype(dtype)
        factors = rng.choice([0.3, 0.5, 1.0, 1.05, 1.1, 2.0, 2.05, 2.3], 2).tolist()
        got, expected = (
            T.nn.functional.interpolate(T.tensor(image), scale_factor=factors, **options).numpy()
            for T in (gotensor, torch)
        )
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-3, strict=True)


CORNERS = snippets("""
    F.hardtanh(i - 1, -0.5, 1.5), F.avg_pool2d(cube - 12, 2), F.pad(mask, (1, 1), value=1)
    F.logsigmoid(x.t()).stride(), F.batch_norm(empty, v, v, training=True), v
    F.adaptive_max_pool2d(T.ones(1, 5, 5), 3, True), F.adaptive_avg_pool1d(x / 0, 2)
    F.embedding_bag(i, T.eye(3), T.tensor([0, 0, 3]), mode="max")
    F.embedding_bag(i, T.eye(3), T.tensor([0, 2, 3]), include_last_offset=True, padding_idx=0)
    F.scaled_dot_product_attention(x, x, x, T.tensor([[False, False], [True, False]]))
    F.ctc_loss(x, i[:1].repeat(2), [2], [2]), F.ctc_loss(x, i, [2], [3], zero_infinity=True)
    F.grid_sample(x[None, None] + 1, T.tensor([[[[T.nan, -1], [T.inf, 1]]]]), "bilinear", "border")
    F.margin_ranking_loss(i.byte(), i.byte() + 1, i.byte() + 3, reduction="none")
""")


@pytest.mark.parametrize("snippet", CORNERS)
def test_corner_cases_agree(snippet):
    assert outcome(gotensor, snippet) == outcome(torch, snippet)


BAD_INPUTS = [
    expression.strip()
    for line in snippets("""
        F.batch_norm(x, v[:2], v); F.batch_norm(x[:1], v, v, training=True); F.layer_norm(x, (2,))
        F.batch_norm(x, None, None); F.batch_norm(x, v, v, v.double()); F.group_norm(x, 2)
        F.instance_norm(x); F.rms_norm(x, (3,), x); F.local_response_norm(x, 2)
        F.conv_transpose1d(x, x[..., None], output_padding=1); F.conv_transpose1d(x, x.T[..., None])
        F.avg_pool1d(x, 4); F.avg_pool1d(x, 2, padding=2); F.adaptive_avg_pool2d(x[None], (1, -1))
        F.max_unpool1d(x, x.long() + 9, 1); F.max_unpool1d(x, x.long(), 2, output_size=[9])
        F.fractional_max_pool2d(x[None], 2, 3); F.fold(x, (4, 4), 1); F.unfold(x[None], 3)
        F.pad(x, (3, 0), "reflect"); F.pad(x, (4, 0), "circular"); F.pad(v, (1, 1), "replicate")
        F.interpolate(x[None]); F.interpolate(x[None], 0); F.interpolate(x[None], 2, mode="bicubic")
        F.pixel_shuffle(cube, 2); F.pixel_unshuffle(cube, 2); F.channel_shuffle(cube, 2); F.glu(x)
        F.grid_sample(x[None, None], x[None, None]); F.affine_grid(x, (1, 1, 2, 2))
        F.scaled_dot_product_attention(x, x.T, x); F.bilinear(x, x, cube.float()); F.pdist(v)
        F.embedding_bag(i, T.eye(3)); F.embedding_bag(i, T.eye(3), i); F.softshrink(x, -1)
        F.ctc_loss(x, i, [3], [3]); F.ctc_loss(x, i, [2], [2]); F.huber_loss(x, x, delta=0)
        F.multi_margin_loss(x, i[:2] + 2); F.multilabel_margin_loss(v, i + 1)
        F.gaussian_nll_loss(x, x, -x); F.triplet_margin_loss(x, x, v)
    """)
    for expression in line.split(";")
]


@pytest.mark.parametrize("snippet", BAD_INPUTS)
def test_bad_input_raises_the_same_class(snippet):
    assert refusal(gotensor, snippet) is refusal(torch, snippet)


# In half types PyTorch's CPU rounds between the steps of these, and is less accurate.
ROUNDED_ONCE = [
    lambda F, x, grid: F.grid_sample(x, grid, "nearest", align_corners=False),
    lambda F, x, grid: F.soft_margin_loss(x, x.flip(0)),
    lambda F, x, grid: F.cross_entropy(x, x.flip(0).abs(), reduction="none"),
    lambda F, x, grid: F.cross_entropy(x[0, 0], x[0, 0].argmax(1), reduction="none"),
]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("layer", ROUNDED_ONCE)
def test_half_types_agree_with_double_precision(layer, dtype):
    rng = np.random.default_rng(0)
    arrays = rng.uniform(-9, 9, (2, 3, 9, 9)), rng.uniform(-1, 1, (2, 20, 20, 2))
    halves = [gotensor.tensor(array).to(getattr(gotensor, dtype)) for array in arrays]
    expected = layer(torch.nn.functional, *(torch.tensor(t.double().numpy()) for t in halves))
    got = layer(gotensor.nn.functional, *halves)
    tolerance = gotensor.finfo(got.dtype).eps
    np.testing.assert_allclose(got.double().numpy(), expected.numpy(), tolerance, 1e-6)


@pytest.mark.parametrize("reduction", ["none", "mean"])
@pytest.mark.parametrize("dtypes", [("float32", "float64"), ("float64", "float32")])
@pytest.mark.parametrize("loss", ["binary_cross_entropy_with_logits", "huber_loss", "mse_loss"])
def test_a_loss_of_two_precisions_has_pytorchs_dtype(loss, dtypes, reduction):
    def run(library):
        pair = [library.rand(5, dtype=getattr(library, name)) for name in dtypes]
        return getattr(library.nn.functional, loss)(*pair, reduction=reduction)

    compare(run)
