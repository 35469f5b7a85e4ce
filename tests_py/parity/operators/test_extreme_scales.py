"""Reductions and norms are right at every scale at which PyTorch's are."""

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import snippets

EXPRESSIONS = [
    expression.strip()
    for line in snippets("""
        x.std(); x.var(); x.std(1); x.var(0); T.std_mean(x); T.var_mean(x, 1); T.std_mean(x, 0)
        x.mean(); x.sum(0); x.prod(); x.prod(1); x.nanmean(); x.cumsum(1); x.cumprod(1)
        mixed.T.contiguous().prod(0); x.logsumexp(1); x.softmax(1); x.log_softmax(1)
        x.norm(); x.norm(dim=0); x.norm(1); x.norm(3); x.norm(0.5); x.norm(-2, 1); x[0, 0].norm()
        x[:, :1].norm(3, dim=1); T.linalg.matrix_norm(x); T.dist(x, y)
        F.normalize(x); F.cosine_similarity(x, y); F.pairwise_distance(x, y); T.cov(x)
        T.corrcoef(x); x.renorm(2, 0, 1); x.renorm(1, 0, 1); T._weight_norm(x, unit[:, :1], 0)
        F.layer_norm(x, (32,)); F.rms_norm(x, (32,)); F.group_norm(x.view(2, 4, 16), 2)
        F.batch_norm(x, None, None, training=True); F.instance_norm(x.view(4, 2, 16))
        F.mse_loss(x, y); F.l1_loss(x, y); F.triplet_margin_loss(x, y, unit); T.lerp(x, y, 0.3)
        F.avg_pool2d(x[None], 3, 1, 1); F.adaptive_avg_pool2d(x[None], (3, 5))
    """)
    for expression in line.split(";")
]
# For each dtype: the tolerance, and pairs of a spread and a mean.
SCALES = {
    "float32": (1e-4, [(10.0**e, 0) for e in (-40, -30, -20, 12, 18, 20, 30, 38)] + [(1, 1e4)]),
    "bfloat16": (3e-2, [(1e-30, 0), (1e20, 0), (1e38, 0), (1e37, 2e38), (4, 200)]),
    "float16": (4e-3, [(1e-6, 0), (1e-4, 0), (300, 0), (2e4, 0), (1e3, 5e4)]),
}
X, Y, UNIT = np.random.default_rng(0).uniform(-2, 2, (3, 4, 32))


def results_and_gradients(library, expression, arrays, dtype):
    leaves = {n: library.tensor(a).to(getattr(library, dtype)) for n, a in arrays.items()}
    inputs = [leaf.requires_grad_() for leaf in leaves.values()]
    outputs = eval(expression, {"T": library, "F": library.nn.functional, **leaves})
    outputs = list(outputs) if isinstance(outputs, tuple) else [outputs]
    upstream = [(library.arange(t.numel()) * 1.7).cos().view(t.shape).to(t.dtype) for t in outputs]
    gradients = library.autograd.grad(outputs, inputs, upstream, allow_unused=True)
    return [t.detach().double().numpy() for t in (*outputs, *gradients) if t is not None]


def is_near(got, exact, tolerance):
    with np.errstate(invalid="ignore"):
        return np.isfinite(got).all() and abs(got - exact).max() <= tolerance * abs(exact).max()


CASES = [(expression, dtype) for expression in EXPRESSIONS for dtype in SCALES]
# PyTorch has these in no half type.
CASES += [("T.cdist(x, y)", "float32"), ("T.pdist(x)", "float32")]


@pytest.mark.parametrize(("expression", "dtype"), CASES)
def test_right_wherever_pytorch_is(expression, dtype):
    tolerance, scales = SCALES[dtype]
    for spread, mean in [(1, 0), *scales]:
        mixed = X * np.where(np.arange(32) % 4 < 2, spread, 1 / spread)
        arrays = {"x": X * spread + mean, "y": Y * spread + mean, "unit": UNIT, "mixed": mixed}
        for name, array in arrays.items():
            arrays[name] = torch.tensor(array).to(getattr(torch, dtype)).double().numpy()
        runs = [(gotensor, dtype), (torch, dtype), (torch, "float64")]
        outcomes = [results_and_gradients(library, expression, arrays, d) for library, d in runs]
        for ours, theirs, exact in zip(*outcomes, strict=True):
            if is_near(theirs, exact, tolerance):
                assert is_near(ours, exact, 3 * tolerance), (spread, mean)


def test_float64_moments_near_the_limit():
    variance, mean = gotensor.var_mean(gotensor.full((4,), 1.5e308, dtype=gotensor.float64))
    assert (variance.item(), mean.item()) == (0, 1.5e308)
    assert gotensor.tensor([-1e300], dtype=gotensor.float64).norm().item() == 1e300


@pytest.mark.parametrize("value", [12345.678, 1e20, 3e38])
def test_a_constant_is_normalised_to_zero(value):
    x, functional = gotensor.full((7, 3, 333), value), gotensor.nn.functional
    assert not functional.layer_norm(x, (333,)).any()
    assert not functional.group_norm(x, 1).any()
    assert not functional.batch_norm(x, None, None, training=True).any()
    assert not functional.batch_norm(x.view(-1, 3), None, None, training=True).any()


def test_constant_rows_have_no_covariance():
    assert not gotensor.cov(gotensor.full((2, 2048), 12345.678)).any()


@pytest.mark.parametrize("layout", ["x", "x.mT", "x.movedim(1, -1).contiguous().movedim(-1, 1)"])
@pytest.mark.parametrize("variance", [None, 1e4, 1e38])
@pytest.mark.parametrize(("spread", "mean"), [(1e20, 0), (1e30, 0), (1e38, 0), (1e37, 2e38)])
def test_batch_norm_of_huge_values(layout, variance, spread, mean):
    statistics = "None, None" if variance is None else f"0 * c - {mean}, 0 * c + {variance}"
    expression = f"(lambda c: F.batch_norm({layout}, {statistics}, w, None, {variance is None}))"
    arrays = {"x": np.float32(X * spread + mean).reshape(2, 4, 4, 4), "w": np.float32(UNIT[0, :4])}
    outcomes = [
        results_and_gradients(library, expression + "(w.detach())", arrays, dtype)
        for library, dtype in ((gotensor, "float32"), (torch, "float64"))
    ]
    for ours, exact in zip(*outcomes, strict=True):
        assert is_near(ours, exact, 1e-4)


@pytest.mark.parametrize("expression", ["x.prod()", "x.cumprod(0)", "x.cumprod(0)[-1]"])
def test_float64_products_of_mixed_scales(expression):
    draws = np.random.default_rng(1)
    for _ in range(300):
        scales = draws.choice([1e-160, 1e-140, 1, 1e140, 1e160, 0], 6, p=[0.19] * 5 + [0.05])
        arrays = {"x": scales * draws.uniform(1, 2, 6)}
        (result, ours), (their_result, theirs) = (
            results_and_gradients(library, expression, arrays, "float64")
            for library in (gotensor, torch)
        )
        # A gradient that is too large for float64 is rightly infinite.
        assert not np.isnan(ours[np.isfinite(theirs)]).any(), arrays
        running = abs(torch.tensor(arrays["x"]).cumprod(0).numpy())
        if ((running > 1e-300) & (running < 1e300)).all() and np.isclose(
            result, their_result
        ).all():
            np.testing.assert_allclose(ours, theirs, rtol=1e-9)
