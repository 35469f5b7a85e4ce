"""Work in single precision is about as near to the exact result as PyTorch's."""

import numpy as np
import pytest
import torch

import gotensor


def assert_as_accurate(function, *arrays, slack):
    """Compares the errors' norms. The exact result is PyTorch's in double precision."""
    wide = [torch.from_numpy(a.astype(np.result_type(a, "f8"))) for a in arrays]
    exact = function(torch, *wide).numpy()
    theirs, ours = (
        np.linalg.norm(function(lib, *map(lib.from_numpy, arrays)).numpy() - exact)
        for lib in (torch, gotensor)
    )
    assert ours <= slack * theirs


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype="f4")


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "fftn", "irfftn"])
@pytest.mark.parametrize(
    "shape", [(64, 64), (50, 400), (30, 1009), (20, 472), (50_000,), (10_007,)]
)
def test_transforms(name, shape):
    signal = noise(*shape) if name == "rfft" else noise(*shape) + 1j * noise(*shape, seed=1)
    assert_as_accurate(lambda lib, x: getattr(lib.fft, name)(x), signal, slack=1.5)


def rebuilt(vectors, values, others):
    return vectors * values[..., None, :] @ others


DECOMPOSITIONS = {
    "cholesky": lambda linalg, a, _: linalg.cholesky(a),
    "inv": lambda linalg, a, _: linalg.inv(a),
    "solve": lambda linalg, a, b: linalg.solve(a, b),
    "solve_triangular": lambda linalg, a, b: linalg.solve_triangular(a, b, upper=True),
    "q": lambda linalg, _, b: linalg.qr(b).Q,
    "r": lambda linalg, _, b: linalg.qr(b).R,
    "eigh": lambda linalg, a, _: rebuilt((v := linalg.eigh(a))[1], v[0], v[1].mH),
    "eigvalsh": lambda linalg, a, _: linalg.eigvalsh(a),
    "svd": lambda linalg, _, b: rebuilt(*linalg.svd(b, full_matrices=False)),
    "svdvals": lambda linalg, _, b: linalg.svdvals(b),
    "pinv": lambda linalg, _, b: linalg.pinv(b),
    "lstsq": lambda linalg, a, b: linalg.lstsq(b[..., :9], a[..., :2]).solution,
    "lstsq_wide": lambda linalg, a, b: linalg.lstsq(b.mT, a[..., : b.shape[-1], :2]).solution,
    "ldl": lambda linalg, a, b: linalg.ldl_solve(
        *linalg.ldl_factor(a, hermitian=True), b, hermitian=True
    ),
    "householder_product": lambda linalg, _, b: linalg.householder_product(b / 8, b[:, 0] / 8),
    "matrix_exp": lambda linalg, a, _: linalg.matrix_exp(a.triu(1) / 16 - a.triu(1).mH / 16),
    "matrix_exp_small": lambda linalg, a, _: linalg.matrix_exp(a / 8192),
}


@pytest.mark.parametrize("name", DECOMPOSITIONS)
@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize(("count", "n"), [(20, 30), (4, 131)])
def test_decompositions(name, dtype, count, n):
    def matrices(width):
        imaginary = 1j * noise(count, n, width, seed=1) if dtype == "c8" else 0
        return noise(count, n, width) + imaginary

    wide = matrices(2 * n)
    positive = (wide @ wide.conj().mT + (wide @ wide.conj().mT).conj().mT) / 2
    function = DECOMPOSITIONS[name]
    assert_as_accurate(
        lambda lib, *x: function(lib.linalg, *x), positive, matrices(n * 2 // 3), slack=2
    )


@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(("m", "k", "n"), [(30, 20, 3), (131, 90, 40), (500, 450, 9)])
def test_ormqr(dtype, left, transpose, m, k, n):
    def matrices(*shape, seed):
        imaginary = 1j * noise(3, *shape, seed=seed + 1) if dtype == "c8" else 0
        return noise(3, *shape, seed=seed) + imaginary

    packed, tau = torch.geqrf(torch.from_numpy(matrices(m, k, seed=0)))
    other = matrices(m, n, seed=2) if left else matrices(n, m, seed=2)
    assert_as_accurate(
        lambda lib, *x: lib.ormqr(*x, left, transpose), packed.numpy(), tau.numpy(), other, slack=2
    )


@pytest.mark.parametrize("hermitian", [False, True])
@pytest.mark.parametrize("n", [7, 100])
def test_ldl_takes_the_same_pivots(n, hermitian):
    a = (noise(3, n, n) + 1j * noise(3, n, n, seed=1)).astype("c16")
    theirs, ours = (
        lib.linalg.ldl_factor(lib.from_numpy(a), hermitian=hermitian) for lib in (torch, gotensor)
    )
    assert ours.pivots.tolist() == theirs.pivots.tolist()
    np.testing.assert_allclose(ours.LD.numpy(), theirs.LD.numpy(), atol=1e-9)
