"""Operators that a GPU runs in a few launches: they agree with the CPU, and never wait."""

import pytest

import gotensor as T
from gotensor.nn import functional as F
from gotensor.testing import assert_close
from support.launches import counted

# Each call, with its most launches forward and backward. None means that those aren't few.
CALLS = {
    "z * z.detach()[0].conj()": (1, 1),
    "z / (2 - 1j)": (1, 1),
    "T.addcmul(z, z.detach(), a[:, :4].detach(), value=2j)": (1, 0),
    "T.where(a[:, :4] > 0, z, 1j)": (2, 1),
    "z.abs()": (1, 2),
    "z.angle()": (1, None),
    "z.exp()": (1, 1),
    "z.conj_physical()": (1, 1),
    "z != z[0]": (1, None),
    "z * T.tensor(1 + 2j).conj()": (1, 1),
    "F.max_pool1d(x[0], 3, 2, 1, 2, True)": (1, 3),
    "F.max_pool1d(x[0, :, :, :2], 2, 1, 1, 3)": (None, None),
    "F.max_pool2d(x, 3, 2, 1, 1, True, True)": (1, 1),
    "F.max_pool2d(x[0], (2, 3), (3, 1), (1, 0), (2, 1), True)": (None, None),
    "F.max_pool3d(v, 2, 1, 1)": (1, 1),
    "F.avg_pool1d(x[0], 4, 3, 2, True)": (1, None),
    "F.avg_pool2d(x, 3, 2, 1, True, False)": (1, 1),
    "F.avg_pool2d(x, (2, 4), 3, (1, 2), True, divisor_override=5)": (1, 1),
    "F.avg_pool3d(v, 2, 1, 1)": (1, 1),
    "F.adaptive_avg_pool1d(x[0, 0], 17)": (1, None),
    "F.adaptive_avg_pool2d(x, (4, 3))": (1, 1),
    "F.adaptive_avg_pool3d(v, (2, 5, 3))": (1, 1),
    "F.adaptive_max_pool1d(x[0], 4, True)": (1, None),
    "F.adaptive_max_pool2d(x, (4, 13), True)": (1, 1),
    "F.adaptive_max_pool3d(v, (2, 5, 3), True)": (None, 1),
    "F.interpolate(x, scale_factor=2)": (2, 2),
    "F.interpolate(x, scale_factor=(0.7, 1.9), mode='nearest-exact')": (2, 2),
    "F.interpolate(x[0], 29, mode='linear')": (2, None),
    "F.interpolate(x, (9, 4), mode='bilinear')": (2, 2),
    "F.interpolate(x, (1, 23), mode='bilinear', align_corners=True)": (2, 2),
    "F.interpolate(x, scale_factor=(1.05, 2.3), mode='bicubic')": (2, 2),
    "F.interpolate(x, (4, 17), mode='bicubic', align_corners=True)": (2, 2),
    "F.interpolate(x, (2, 17), mode='bilinear', antialias=True)": (2, 2),
    "F.interpolate(x, (9, 4), mode='bicubic', antialias=True, align_corners=True)": (2, 2),
    "F.interpolate(x, (13, 4), mode='lanczos', antialias=True)": (2, 2),
    "F.interpolate(v, (7, 2, 6), mode='trilinear')": (2, 2),
    "F.pad(x, (10, 10, -3, 4), 'reflect')": (1, 1),
    "F.pad(x, (-12, 3, 2, 2), 'replicate')": (1, 1),
    "F.pad(v, (6, -4, 1, 2, -1, 3), 'circular')": (1, 1),
    "F.grid_sample(x, grid, align_corners=False)": (1, None),
    "F.grid_sample(x, grid, 'nearest', 'border', True)": (1, None),
    "F.grid_sample(x, grid, 'bicubic', 'reflection', False)": (1, None),
    "x.var((0, 2))": (2, None),
    "T.std_mean(x, 3, correction=0, keepdim=True)": (4, None),
    "x.cummax(2)": (1, None),
    "x.cummin(-1)": (1, None),
    "x.tril(1)": (1, 1),
    "x.triu(-100)": (1, 1),
    "T.tril_indices(7, 4, -2, device=x.device)": (1, None),
    "T.tril_indices(3, 9, 4, device=x.device)": (1, None),
    "T.triu_indices(7, 4, -2, device=x.device)": (1, None),
    "T.triu_indices(3, 9, 4, device=x.device, dtype=T.int32)": (2, None),
    "T.bucketize(a, edges, right=True)": (1, None),
    "a.index_reduce(0, labels, a.detach().flip(1), 'amax')": (None, None),
    "a.scatter_reduce(1, ids, a.detach(), 'amin', include_self=False)": (4, None),
    "F.nll_loss(a, labels, weight, ignore_index=1)": (1, 3),
    "F.nll_loss(x, T.ones_like(x[:, 0], dtype=T.int64), reduction='none')": (3, 3),
    "F.cross_entropy(a, labels, weight, ignore_index=1)": (3, 2),
    "F.cross_entropy(a, labels, reduction='sum')": (3, 2),
    "F.cross_entropy(a, labels, reduction='none')": (3, 2),
    "F.binary_cross_entropy(weight, weight)": (5, None),
    "T.bernoulli(weight.round())": (5, None),
    "F.embedding_bag(labels, a, starts, padding_idx=1)": (1, None),
    "F.embedding_bag(labels, a, starts, mode='max', include_last_offset=True)": (4, None),
    "F.embedding_bag(ids, a, mode='sum', per_sample_weights=a[:, :3])": (None, None),
}


def operands(device, dtype, strided):
    T.manual_seed(0)
    shapes = {"x": (2, 3, 9, 11), "v": (2, 3, 4, 5, 6), "a": (5, 7), "grid": (2, 3, 5, 2)}
    made = {name: T.randn(shape).to(dtype) for name, shape in shapes.items()}
    made["z"] = T.randn(5, 4, dtype=T.promote_types(dtype, T.complex64))
    if strided:
        made = {name: t.movedim(1, -1).contiguous().movedim(-1, 1) for name, t in made.items()}
    leaves = {name: t.to(device).requires_grad_() for name, t in made.items()}
    others = {
        "labels": T.tensor([3, 1, 0, 3, 4]),
        "starts": T.tensor([0, 2, 2, 4]),
        "ids": T.randint(5, (5, 3)),
        "weight": T.rand(7).to(dtype),
        "edges": T.linspace(-1, 1, 6, dtype=dtype),
    }
    return leaves, {name: t.to(device) for name, t in others.items()}


def results_of(call, leaves, others):
    results = eval(call, {"T": T, "F": F} | leaves | others)
    return list(results) if isinstance(results, tuple) else [results]


def gradients_of(total, leaves, **options):
    found = T.autograd.grad(total, list(leaves.values()), allow_unused=True, **options)
    return [t for t in found if t is not None]


@pytest.mark.parametrize("strided", [False, True])
@pytest.mark.parametrize("dtype", [T.float32, T.float64])
@pytest.mark.parametrize("call", CALLS)
def test_results_layouts_and_two_derivatives_are_the_cpus(call, dtype, strided, cuda):
    def run(device):
        leaves, others = operands(device, dtype, strided)
        results = results_of(call, leaves, others)
        derivatives = []
        if results[0].requires_grad:
            # Both differentiate at the CPU's values, whose last bit the sines would magnify.
            values = results_of(call, *operands("cpu", dtype, strided))[0].detach().to(device)
            total = (results[0] - results[0].detach() + values).sin().real.sum()
            derivatives = gradients_of(total, leaves, retain_graph=True)
            first = gradients_of(total, leaves, create_graph=True)
            derivatives += gradients_of(sum(t.sin().real.sum() for t in first), leaves)
        return [t.cpu() for t in results + derivatives], [t.stride() for t in results]

    (found, found_strides), (expected, expected_strides) = run(cuda), run("cpu")
    tolerance = 1e-4 if dtype == T.float32 else 1e-11
    assert_close(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    assert found_strides == expected_strides


@pytest.mark.parametrize("dtype", [T.float16, T.bfloat16])
@pytest.mark.parametrize(
    "call",
    [c for c in CALLS if any(w in c for w in ("pool", "interp", "grid", "var", "nll", "bag"))],
)
def test_half_types_round_once(call, dtype, cuda):
    def run(leaves, others):
        result = results_of(call, leaves, others)[0]
        return result, gradients_of(result.sum(), leaves)[0]

    leaves, others = operands(cuda, dtype, strided=False)
    found = run(leaves, others)
    leaves = {name: t if t.is_complex() else t.float() for name, t in leaves.items()}
    expected = run(leaves, others | {"weight": others["weight"].float()})
    assert_close(found, [t.to(dtype) for t in expected])


@pytest.mark.parametrize("call", CALLS)
def test_the_launches_are_few_and_nothing_waits(call, cuda):
    leaves, others = operands(cuda, T.float32, strided=False)
    with counted() as forward:
        result = results_of(call, leaves, others)[0]
    assert "memcpy" not in forward.by_name
    most_forward, most_backward = CALLS[call]
    assert most_forward is None or forward.launches <= most_forward
    if most_backward is not None:
        upstream = T.ones_like(result)
        with counted() as backward:
            gradients_of(result, leaves, grad_outputs=upstream)
        assert backward.launches <= most_backward


@pytest.mark.parametrize("call", [c for c in CALLS if c.startswith(("F.", "x.")) and "(x," in c])
def test_an_empty_batch_gives_an_empty_result(call, cuda):
    def run(device):
        leaves, others = operands(device, T.float32, strided=False)
        leaves = {name: t[:0] for name, t in leaves.items()}
        result = results_of(call, leaves, others)[0]
        return [t.shape for t in (result, *gradients_of(result.sum(), leaves))]

    assert run(cuda) == run("cpu")


@pytest.mark.parametrize("call", [call for call, (_, backward) in CALLS.items() if backward])
def test_a_batch_of_gradients_is_that_of_a_loop(call, cuda):
    leaves, others = operands(cuda, T.float64, strided=True)
    result = results_of(call, leaves, others)[0]
    batch = T.randn(3, *result.shape, dtype=result.dtype, device=cuda)
    each = [gradients_of(result, leaves, grad_outputs=g, retain_graph=True)[0] for g in batch]
    found = gradients_of(result, leaves, grad_outputs=batch, is_grads_batched=True)[0]
    assert_close(found, T.stack(each))


@pytest.mark.parametrize("frozen", [None, False, True])
@pytest.mark.parametrize("function", [T.bernoulli, lambda p: F.binary_cross_entropy(p, p.round())])
def test_a_bad_probability_is_reported_by_the_next_wait(function, frozen, cuda):
    def call(p):
        return function(p * 1).sum()

    if frozen is not None:
        call = T.trace(call, frozen=frozen)
    p = T.full((3,), 0.5, device=cuda)
    for _ in range(4):
        call(p).item()
    p[1] = 1.25
    with pytest.raises(RuntimeError, match="must be from 0 to 1"):
        call(p).item()


@pytest.mark.parametrize("reduce", ["amax", "amin"])
def test_the_sign_of_a_scattered_zero_is_the_same_in_any_order(reduce, cuda):
    zeros, index = (
        T.tensor([0.0, -0.0, -0.0, 0.0], device=cuda),
        T.tensor([0, 0, 1, 1], device=cuda),
    )
    result = zeros.new_ones(2).scatter_reduce(0, index, zeros, reduce, include_self=False)
    assert result.signbit().tolist() == [reduce == "amin"] * 2


def test_copying_modes_keep_negative_zeros_and_infinities(cuda):
    x = T.tensor([[[-0.0, T.inf, 1]]])
    for call in (lambda t: F.pad(t, (1, 1), "reflect"), lambda t: F.interpolate(t, 7)):
        assert T.equal(call(x.to(cuda)).cpu().view(T.int32), call(x).view(T.int32))
