"""Short rows, single long lines and expanded operands, which have kernels of their own."""

import math

import pytest

from parity.support.side_by_side import compare

SPECIALS = [0.0, math.inf, -math.inf, math.nan]


def with_specials(T, x):
    x.view(-1)[T.randint(x.numel(), (len(SPECIALS),))] = T.tensor(SPECIALS, dtype=x.dtype)
    return x


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("length", [3, 5, 9, 15, 16, 31, 32])
def test_products_of_short_rows(length, dtype):
    def run(T):
        x = with_specials(T, T.rand(1203, 2 * length) + 0.5)
        x = (x if "float" in dtype else T.randint(1, 4, x.shape)).to(getattr(T, dtype))
        views = x[:, :length], x[:, ::2], x[:3, :length], x[:0, :length], x.view(401, -1, length)
        return [(view.prod(-1), view.prod(-1, dtype=T.float64)) for view in views]

    compare(run)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_products_of_short_rows_of_half_types(dtype):
    def run(T):
        return (2.0 ** T.randint(-1, 2, (3001, 11))).to(getattr(T, dtype)).prod(1).float()

    compare(run, 0)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64"])
@pytest.mark.parametrize("length", range(1, 8))
def test_sorts_of_tiny_lanes_are_stable(length, dtype, descending):
    def run(T):
        choices = T.tensor([-1, 1, 2, -0.0, *SPECIALS] if "float" in dtype else [-128, 0, 1, 127])
        x = choices[T.randint(len(choices), (2001, length))].to(getattr(T, dtype))
        views = (x, 1), (x.T, 0), (x.T.contiguous(), 0), (x[:0], 1)
        return [tuple(v.sort(dim=dim, descending=descending, stable=True)) for v, dim in views]

    compare(run, 0)


@pytest.mark.parametrize("fold", ["sum", "nansum", "mean", "amax", "amin", "norm", "prod", "any"])
@pytest.mark.parametrize("shape", [(37, 1, 1), (1, 5, 1), (37, 1, 70), (1, 1, 70), (1, 1, 1)])
def test_reductions_of_expanded_tensors(shape, fold):
    def run(T):
        x = T.rand(shape, dtype=T.float64) / 8 + 0.94
        if x.numel() > 100:
            # PyTorch's nansum drops the NaN that opposite infinities add up to.
            with_specials(T, x).abs_()
        x = x.expand(37, 5 if shape[1] > 1 else 41, 70)
        choices = [0, 1, 2] if fold == "prod" else [0, 1, 2, (0, 2), (1, 2), (0, 1, 2)]
        function = T.linalg.vector_norm if fold == "norm" else getattr(T, fold)
        return [function(x, dim=dims) for dims in choices]

    compare(run, 1e-12)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "bfloat16", "float32", "complex64"])
def test_sums_of_an_expanded_column_in_each_dtype(dtype):
    def run(T):
        x = T.randint(-2, 3, (150, 1)).to(getattr(T, dtype)).expand(-1, 64)
        sums = x.sum(), x.sum(0), x.sum(1), T.sum(x, 0, out=x.sum(0).repeat(2)[::2])
        signs = T.tensor([-0.0]).expand(10000).sum().signbit()
        return [(str(total.dtype), total.to(T.complex128)) for total in sums], signs

    compare(run, 0)


@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 1e-4), ("complex128", 1e-12)])
@pytest.mark.parametrize("shape", [(3, 8), (70, 9), (65, 131), (5, 33, 67), (2, 40001), (0, 9)])
def test_complex_products_and_running_sums(shape, dtype, tolerance):
    def run(T):
        x = T.polar(1 + T.randn(shape, dtype=T.float64) / 1000, T.randn(shape, dtype=T.float64))
        x = x.to(getattr(T, dtype))
        # In single precision, PyTorch's own error grows past the tolerance.
        exact = x.cdouble() if T.__name__ == "torch" else x
        results = [
            result
            for view in (exact, exact[..., 1:], exact[..., ::2], exact.conj())
            for result in (view.prod(), view.prod(0), view.prod(-2), view.prod(-1), view.cumsum(-1))
        ]
        return [result.to(x.dtype) for result in results]

    compare(run, tolerance)


def test_complex_products_whose_every_second_factor_would_overflow():
    def run(T):
        x = T.tensor([2.0**600, 2.0**-600], dtype=T.complex128).repeat(100)
        return x.prod() if T.__name__ != "torch" else x.cumprod(0)[-1]

    compare(run, 0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("fold", ["sum", "prod", "mean", "amax", "amin"])
@pytest.mark.parametrize("width", [8, 9, 16, 23, 70])
def test_scatters_of_whole_rows(width, fold, dtype):
    def run(T):
        x = with_specials(T, T.rand(3001, width + 1, dtype=getattr(T, dtype)) + 0.5)[:, 1:]
        index = T.randint(500, (3001, 1)).expand(-1, width)
        return x[:500].scatter_reduce(0, index, x, fold)

    compare(run)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-11)])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("size", [1, 700, 3001, 7509])
@pytest.mark.parametrize("lines", [(1, 1), (2, 2), (1, 5)])
def test_a_few_long_signals_resized(lines, size, aligned, dtype, tolerance):
    def run(T):
        x = T.rand(*lines, 2503, dtype=getattr(T, dtype))
        results = []
        for signal in (x, x.mT.contiguous().mT):
            signal.requires_grad_()
            y = T.nn.functional.interpolate(signal, size, mode="linear", align_corners=aligned)
            results += [y, T.autograd.grad(y, signal, T.rand(y.shape, dtype=y.dtype))]
        return results

    compare(run, tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("padding", "ceil"), [(0, False), (0, True), (30, True)])
def test_the_gradient_of_wide_overlapping_averages(padding, ceil, dtype):
    def run(T):
        x = T.rand(2, 3, 1001, dtype=getattr(T, dtype), requires_grad=True)
        y = T.nn.functional.avg_pool1d(x, 67, 19, padding, ceil)
        return T.autograd.grad(y, x, with_specials(T, T.rand_like(y)))

    compare(run, 1e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 1e-4), ("complex128", 1e-12)])
@pytest.mark.parametrize("shape", [(1001, 3), (333, 9)])
def test_tall_complex_qr(shape, dtype, tolerance):
    compare(lambda T: tuple(T.linalg.qr(T.randn(shape, dtype=getattr(T, dtype)))), tolerance)
