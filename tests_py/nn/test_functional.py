"""What the table of samples can't show of nn.functional: side effects, memory and half types."""

import itertools
import math

import pytest

import gotensor as T
from gotensor import nn
from gotensor.nn import functional as F


def test_batch_norm_moves_the_running_statistics_only_in_training(device):
    x = T.tensor([[1.0], [3.0]], device=device)
    mean, variance = x.new_zeros(1), x.new_ones(1)
    F.batch_norm(x, mean, variance, training=True, momentum=0.25)
    assert (mean.item(), variance.item()) == (0.5, 1.25)
    result = F.batch_norm(x, mean, variance, eps=2.75)
    assert result.flatten().tolist() == pytest.approx([0.25, 1.25])
    assert (mean.item(), variance.item()) == (0.5, 1.25)


def test_a_training_step_leaves_an_earlier_evaluation_differentiable():
    x, weight = T.tensor([[1.0], [3.0]]), T.ones(1, requires_grad=True)
    mean, variance = T.zeros(1), T.ones(1)
    evaluated = F.batch_norm(x, mean, variance, weight, eps=3)
    F.batch_norm(x, mean, variance, weight, training=True)
    evaluated.sum().backward()
    assert weight.grad.item() == pytest.approx(2)


@pytest.mark.parametrize(
    "norm",
    [
        lambda x, w: F.batch_norm(x, None, None, w, w, True),
        lambda x, w: F.instance_norm(x, None, None, w, w),
        lambda x, w: F.group_norm(x, 2, w, w),
        lambda x, w: F.layer_norm(x, (64,), w, w),
        lambda x, w: F.rms_norm(x, (64,), w),
    ],
)
def test_a_norm_keeps_nothing_large_but_its_result(norm):
    x, weight = T.randn(4, 64, 64, requires_grad=True), T.ones(64, requires_grad=True)
    before = T._C._host_bytes_in_use()
    result = norm(x, weight)
    assert T._C._host_bytes_in_use() - before < 1.2 * result.numel() * result.element_size()


@pytest.mark.parametrize("dtype", [T.float16, T.bfloat16])
@pytest.mark.parametrize(
    "layer",
    [
        lambda x, w: F.batch_norm(x * 512, None, None, w, w, True),
        lambda x, w: F.layer_norm(x * 512, (4,), w, w),
        lambda x, w: F.avg_pool2d(x, 3, 2, 1),
        lambda x, w: F.interpolate(x, scale_factor=1.5, mode="bilinear"),
        lambda x, w: F.scaled_dot_product_attention(x, x, x, is_causal=True),
    ],
)
def test_half_types_train_like_float32(device, dtype, layer):
    def run(x):
        result = layer(x.requires_grad_(), T.linspace(1, 2, 4, device=x.device))
        return result, *T.autograd.grad(result, x, result.detach().flip(0))

    x = T.randn(2, 4, 4, 4).to(dtype)
    for got, expected in zip(run(x.to(device, copy=True)), run(x.float()), strict=True):
        assert got.dtype == dtype
        assert (got.float().cpu() - expected).norm() < 2 * T.finfo(dtype).eps * expected.norm()


def test_max_norm_shrinks_only_the_rows_that_are_read(device):
    table = T.tensor([[3.0, 4], [6, 8], [0.3, 0.4]], device=device)
    layer = nn.Embedding.from_pretrained(table, freeze=False, max_norm=1)
    layer(T.tensor([0, 2, 0], device=device)).sum().backward()
    assert table.flatten().tolist() == pytest.approx([0.6, 0.8, 6, 8, 0.3, 0.4])
    assert layer.weight.grad[:, 0].tolist() == [2, 0, 1]


def test_a_sparse_embedding_has_a_sparse_gradient():
    layer = nn.Embedding(3, 1, sparse=True)
    layer(T.tensor([2, 2])).sum().backward()
    assert layer.weight.grad.is_sparse
    assert layer.weight.grad.to_dense().flatten().tolist() == [0, 0, 2]


@pytest.mark.parametrize("target", [[], [1], [1, 1], [2, 1, 2]])
def test_ctc_loss_sums_over_every_alignment(device, target):
    logits = T.randn(4, 3, dtype=T.float64).to(device).requires_grad_()
    logs = logits.log_softmax(1)
    paths = [
        path
        for path in itertools.product(range(3), repeat=4)
        if [label for label, _ in itertools.groupby(path) if label] == target
    ]
    expected = -logs.gather(1, T.tensor(paths, device=device).T).sum(0).logsumexp(0)
    loss = F.ctc_loss(logs, T.tensor(target).long(), [4], [len(target)], reduction="sum")
    assert loss.item() == pytest.approx(expected.item())
    slopes = [T.autograd.grad(y, logits, retain_graph=True)[0] for y in (loss, expected)]
    assert T.allclose(*slopes)


def test_ctc_loss_refuses_a_second_derivative():
    logs = T.zeros(2, 2, requires_grad=True)
    (slope,) = T.autograd.grad(F.ctc_loss(logs, T.tensor([1]), [2], [1]), logs, create_graph=True)
    with pytest.raises(NotImplementedError, match="second derivative"):
        slope.sum().backward()


def test_the_weight_of_an_ignored_class_has_no_effect():
    x = T.zeros(2, 2, requires_grad=True)
    F.nll_loss(x, T.tensor([0, 1]), T.tensor([math.nan, 2]), ignore_index=0).backward()
    assert x.grad.tolist() == [[0, 0], [0, -1]]


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "mean", "padding_idx": 1, "max_norm": 1.0},
        {"mode": "sum", "per_sample_weights": T.arange(11.0)},
        {"mode": "sum", "scale_grad_by_freq": True},
        {"mode": "sum", "sparse": True},
    ],
)
def test_bags_are_the_same_when_summed_in_parts(monkeypatch, options):
    table, indices, outcomes = T.randn(3, 2), T.randint(3, (11,)), []
    for rows in (100, 1):
        monkeypatch.setattr(F._embedding, "_rows_at_once", lambda _, rows=rows: rows)
        weight = table.clone().requires_grad_()
        bags = F.embedding_bag(indices, weight, T.tensor([0, 4, 4, 10]), **options)
        bags.square().sum().backward()
        outcomes.append((bags, weight, weight.grad.to_dense()))
    T.testing.assert_close(*outcomes)


@pytest.mark.parametrize("dtype", [T.float64, T.int64])
def test_per_sample_weights_have_the_dtype_of_the_table(dtype):
    bags, factors = T.tensor([[0, 1]]), T.ones(1, 2, dtype=dtype)
    with pytest.raises(RuntimeError, match=r"per_sample_weights must be .*float32"):
        F.embedding_bag(bags, T.ones(2, 2), mode="sum", per_sample_weights=factors)


def test_fractions_are_refused_as_positions_and_change_nothing():
    weight, positions = T.full((4, 2), 3.0), T.tensor([0, 2.5])
    with pytest.raises(RuntimeError, match="offsets must be integers"):
        F.embedding_bag(T.arange(4), weight, positions)
    with pytest.raises(RuntimeError, match="float32"):
        F.embedding(positions, weight, max_norm=1)
    with pytest.raises(RuntimeError, match="targets must be integers"):
        nn.AdaptiveLogSoftmaxWithLoss(8, 6, [2, 4], 2)(T.ones(2, 8), positions)
    with pytest.raises(TypeError, match="float"):
        T.frombuffer(bytearray(16), dtype=T.int32, count=-2.5)
    assert weight.unique().tolist() == [3]


@pytest.mark.parametrize(
    ("size", "stride", "padding"), [(16, 2, 0), (16, 40, 8), (32, 7, 3), (64, 64, 5), (128, 3, 64)]
)
def test_a_wide_windows_gradient_reaches_each_element_that_it_covers(size, stride, padding):
    signal = T.zeros(2, 3, 201, requires_grad=True)
    means = F.avg_pool1d(signal, size, stride, padding)
    upstream = T.randint(-9, 9, means.shape).float()
    means.backward(upstream)
    offsets = T.arange(201) + padding - stride * T.arange(means.size(-1))[:, None]
    covers = ((offsets >= 0) & (offsets < size)).float()
    assert signal.grad.equal(upstream @ covers / size)
