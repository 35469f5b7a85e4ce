"""What the table of samples leaves out of linalg and fft: failures, extremes and larger sizes."""

import math
import pickle

import numpy as np
import pytest

import gotensor as T
from gotensor import fft, linalg

SINGULAR = [[1.0, 2], [2, 4]]


@pytest.mark.filterwarnings("ignore:linalg_.* has no CUDA kernel")
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (linalg.inv, "matrix 1 of the batch is singular: pivot 2"),
        (lambda a: linalg.solve(a, a), "matrix 1 of the batch is singular"),
        (linalg.cholesky, "matrix 1 of the batch is not positive definite.*order 2"),
    ],
)
def test_a_failure_names_the_matrix(function, message, device):
    with pytest.raises(linalg.LinAlgError, match=message) as caught:
        function(T.tensor([[[1.0, 0], [0, 1]], SINGULAR], device=device))
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), RuntimeError)


def test_the_ex_forms_report_instead_of_raising():
    a = T.tensor(SINGULAR)
    functions = (
        linalg.inv_ex,
        linalg.cholesky_ex,
        linalg.lu_factor_ex,
        lambda a: linalg.solve_ex(a, a),
    )
    assert [function(a).info.item() for function in functions] == [2, 2, 2, 2]


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("dtype", [T.float32, T.complex128])
def test_what_is_not_finite_is_refused_or_passed_on(bad, dtype):
    a = T.randn(40, 40).to(dtype)
    a[7, 3] = bad
    for function in (linalg.svd, linalg.eigh, linalg.eig, linalg.pinv, linalg.matrix_rank):
        with pytest.raises(linalg.LinAlgError, match="infinite or NaN"):
            function(a)
    for result in (linalg.qr(a).R, linalg.det(a), linalg.matrix_exp(a), fft.fft(a, 67)):
        assert not result.isfinite().all()


@pytest.mark.parametrize("scale", [1e-300, 1e300])
@pytest.mark.parametrize("dtype", [T.float64, T.complex128])
def test_extreme_scales_neither_overflow_nor_vanish(scale, dtype):
    a = T.randn(6, 6, dtype=dtype)
    for function in (linalg.svdvals, linalg.eigvalsh, lambda a: linalg.eigvals(a).sum()):
        assert T.allclose(function(a * scale) / scale, function(a), rtol=1e-10)


def test_each_right_hand_side_of_lstsq_keeps_its_own_scale():
    T.manual_seed(0)
    a, b, scales = T.randn(30, 20), T.randn(30, 2), T.tensor([1e30, 1e-30])
    solution = linalg.lstsq(a, b * scales).solution
    T.testing.assert_close(solution / scales, linalg.lstsq(a, b).solution)


@pytest.mark.parametrize("dtype", [T.float64, T.complex128])
def test_slogdet_takes_a_subnormal_pivot(dtype):
    sign, logarithm = linalg.slogdet(T.tensor([[1, 0], [0, 2.0**-1060]], dtype=dtype))
    assert (sign.item(), logarithm.item()) == (1, pytest.approx(-1060 * np.log(2)))


def test_a_singular_matrix_has_its_cofactors_as_the_determinants_gradient():
    a = T.tensor([SINGULAR, [[1, 2], [3, 4]]], requires_grad=True)
    linalg.det(a).sum().backward()
    assert T.allclose(a.grad, T.tensor([[[4.0, -2], [-2, 1]], [[4, -3], [-2, 1]]]))


def test_repeated_values_have_a_gradient_while_their_vectors_are_unused():
    for function in (linalg.svdvals, linalg.eigvalsh, lambda a: linalg.eigvals(a).real):
        a = T.eye(3, requires_grad=True)
        function(a).sum().backward()
        assert T.allclose(a.grad, T.eye(3))


def test_a_function_of_an_arbitrary_phase_has_no_gradient():
    a = T.randn(3, 3, dtype=T.complex128, requires_grad=True)
    with pytest.raises(RuntimeError, match="phases"):
        linalg.eigh(a).eigenvectors.imag.sum().backward()


def test_pivots_out_of_range_are_refused():
    for pivots in ([0, 1], [3, 2], [1, -2]):
        for solve in (linalg.lu_solve, linalg.ldl_solve):
            with pytest.raises(RuntimeError, match="pivot"):
                solve(T.eye(2), T.tensor(pivots, dtype=T.int32), T.eye(2))


def test_each_matrix_of_a_batch_is_exponentiated_at_its_own_scale():
    diagonals = T.tensor([[1e-3, 700.0], [-1e6, 0.5], [0.1, -0.2]], dtype=T.float64)
    assert T.allclose(
        linalg.matrix_exp(diagonals.diag_embed()), diagonals.exp().diag_embed(), 1e-9, 0
    )


@pytest.mark.parametrize("length", [1, 2, 8, 64, 97, 360, 2048, 2 * 1009, 65537])
def test_transforms_agree_with_numpy(length):
    signal = np.random.default_rng(length).standard_normal((2, length))
    spectrum = signal + 1j * signal[::-1]
    inputs = {"fft": spectrum, "ifft": spectrum, "irfft": spectrum, "rfft": signal}
    for name, values in inputs.items():
        got = getattr(fft, name)(T.tensor(values), length).numpy()
        np.testing.assert_allclose(got, getattr(np.fft, name)(values, length), atol=1e-10)


@pytest.mark.parametrize("n", [1, 4, 5])
def test_frequencies_agree_with_numpy(n, device):
    for name in ("fftfreq", "rfftfreq"):
        got = getattr(fft, name)(n, 0.3, dtype=T.float64, device=device)
        np.testing.assert_allclose(got.cpu().numpy(), getattr(np.fft, name)(n, 0.3), strict=True)


@pytest.mark.parametrize("hop", [5, 15, 16])
def test_istft_undoes_stft(hop):
    signal, window = T.randn(2, 1000), T.hann_window(60)
    spectra = signal.stft(64, hop, 60, window, return_complex=True)
    assert T.allclose(spectra.istft(64, hop, 60, window, length=1000), signal, atol=1e-5)


@pytest.mark.parametrize("transform", [fft.fftn, fft.ifftn])
@pytest.mark.parametrize("shape", [(50,), (1001,), (6, 15), (5, 4, 12)])
def test_a_real_signals_spectrum_is_exactly_symmetric(transform, shape):
    spectrum, dims = transform(T.randn(shape)), tuple(range(len(shape)))
    opposite = spectrum.flip(dims).roll((1,) * len(shape), dims).conj()
    # In the first and the middle column, only the leading dimensions' rounding breaks it.
    columns = [k for k in range(shape[-1]) if len(shape) == 1 or 2 * k % shape[-1]]
    assert spectrum[..., columns].equal(opposite[..., columns])


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1), (2, 1, 0)])
@pytest.mark.parametrize("dims", [(0,), (1,), (2,), (2, 0)])
def test_transforms_of_any_layout(order, dims):
    x = T.randn(6, 9, 20, dtype=T.complex128).permute(order)
    for ours, theirs, signal in [
        (fft.ifftn, np.fft.ifftn, x),
        (fft.rfftn, np.fft.rfftn, x.real),
        (fft.irfftn, np.fft.irfftn, x),
    ]:
        expected = theirs(signal.numpy(), axes=dims)
        np.testing.assert_allclose(ours(signal, dim=dims).numpy(), expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(40, 90), (40, 40), (90, 40)])
@pytest.mark.parametrize("rank", [0, 7, 40])
def test_lstsq_finds_the_shortest_solution_for_many_right_hand_sides(shape, rank):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))
    b = rng.normal(size=(shape[0], 500))
    solution = linalg.lstsq(T.tensor(a), T.tensor(b), rcond=1e-10).solution
    np.testing.assert_allclose(solution.numpy(), np.linalg.lstsq(a, b, rcond=1e-10)[0], atol=1e-8)
