"""Samples of linear algebra and Fourier transforms. __init__.py explains the notation.

Each operand is converted to float64, since half types have no decompositions. A result whose sign,
phase or order is arbitrary is turned into one that isn't.
"""

import numpy as np

# Rounded or truncated, these keep their rank and their distinct eigenvalues.
MATRICES = {
    "general": np.array([[1.2, -3.3, 2.1], [4.3, 2.2, -1.4], [-2.1, 1.3, 6.2]]),
    "oblong": np.array([[1.3, 4.2], [-3.1, 2.4], [2.2, -1.1]]),
}

_FIELDS = {
    "A": ("general.double()", "T.complex(general.double(), matrix.double())"),
    "B": ("oblong.double()", "T.complex(oblong.double(), x.double().T)"),
}

_FOR_BOTH_FIELDS = """
    L.inv({A}); L.inv_ex({A})[0]; T.inverse(T.stack([{A}, {A}.mT])); L.tensorinv({A}[None], 2)
    L.det({A}); T.det({A}); L.slogdet({A})[0] * T.slogdet({A})[1]; T.logdet({A})
    L.solve({A}, {B}); L.solve({A}, {B}[:, 0]); L.solve_ex({A}, {B}.mT, left=False)[0]
    L.solve(T.stack([{A}, {A}.mT]), {B}); L.tensorsolve({A}[None], {B}[:, 0], dims=(0,))
    L.solve_triangular({A}, {B}, upper=True); T.triangular_solve({B}, {A}, False, True)[0]
    L.solve_triangular({A}, {B}.mT, upper=False, left=False, unitriangular=True)
    L.cholesky({A} @ {A}.mH); L.cholesky_ex({A} @ {A}.mH, upper=True)[0]; T.cholesky({B}.mH @ {B})
    T.cholesky_solve({B}, {A}.tril()); T.cholesky_inverse(L.cholesky({A} @ {A}.mH).mH, True)
    L.lu_factor({A})[0]; L.lu_factor_ex({B})[0]; T.lu({B}.mT)[0]; T.cat(L.lu({A}))
    T.cat(T.lu_unpack(*L.lu_factor({A}))); T.lu_solve({B}, *L.lu_factor({A}))
    L.lu_solve(*L.lu_factor({A}), {B}.mT, left=False, adjoint=True)
    L.ldl_solve(*L.ldl_factor({A}.detach()), {B}.detach()); T.geqrf({B}.detach())[0]
    T.cat(L.qr({B})); T.cat(T.qr({B}.mT, False), 1); L.householder_product({B}, {A}[0, :2])
    T.orgqr({B}, {A}[0, :1]); T.ormqr({B}, {A}[0, :2], {A}, False, True)
    T.ormqr({B}, {A}[0, :2], {A}); T.ormqr({B}, {A}[0, :2], {B}, True, True)
    L.lstsq({B}.mT, {A}[:2])[0]; L.lstsq({B} @ {B}.mT, {A}[0], 1e-9)[0]
    L.lstsq({A}[None], T.stack([{B}, -{B}]))[0]
    L.svdvals({B}); T.cat([t.abs().flatten() for t in L.svd({B}, False)])
    (lambda u, s, v: u @ v.mH)(*T.svd({B}.mT)); L.matrix_rank({B}.detach())
    L.pinv({B}); T.pinverse({B}.mT); L.pinv({A} + {A}.mH, hermitian=True)
    L.lstsq({B}, {A})[0]; L.lstsq({B}.mT, {A}[:2], driver="gels")[0]
    L.lstsq({B}, {A}, driver="gelsd")[1]; L.eigvalsh({A} + {A}.mH, "U")
    (lambda w, v: v.abs() * w)(*L.eigh({A} + {A}.mH)); (L.eigvals({A}) ** 3).sum()
    (lambda w, v: (v.abs() * w).sum(-1))(*L.eig({A}))
    L.cond({A}); L.cond({A}.detach(), 1); L.cond({A}, "nuc"); T.matrix_exp({A} / 20)
    L.matrix_power({A}, -2); T.matrix_power({A} / 4, 5); L.matrix_exp({A} / 2)
    L.norm({B}); L.norm({B}, "nuc"); L.matrix_norm({A}, -2); L.vector_norm({B}, 3, 1)
    L.multi_dot([{A}[0], {A}, {B}]); L.vecdot({A}, {A}[0]); L.cross({A}, {A}.mT); L.vander({A}[0])
    L.matmul({A}, {B}); L.diagonal({A}, offset=1)
    T.fft.fft({B}, 5, 0); T.fft.ifft({A}, norm="ortho"); T.fft.fft2({B}); T.fft.ifft2({A}, (2, 4))
    T.fft.fftn({B}, norm="forward"); T.fft.ifftn({A}, dim=0); T.fft.irfft({A}); T.fft.irfft({A}, 67)
    T.fft.irfft2({A}, (2, 5)); T.fft.irfftn({B}); T.fft.hfft({A}, 5); T.fft.hfft2({B})
    T.fft.rfft({A}.real); T.fft.rfft2({B}.real); T.fft.rfftn({A}.real, (4,))
    T.fft.ihfft2({B}.real); T.fft.ihfftn({A}.real); T.fft.fftshift({B}); T.fft.ifftshift({A}, 1)
    T.stft({A}.flatten(), 4, 2, 3, {B}[:, 0], return_complex=True); T.fft.ihfft({A}.real, 67)
    T.istft({A} + 0j, 4, 1, 3, {B}[:, 0].real, length=3); T.fft.hfftn({A})
"""

# The factor lets real and complex results go the same way.
LINALG = "\n".join(
    f"T.view_as_real(({sample.strip()}) * (1 + 0j))".replace("L.", "T.linalg.").format(
        **{name: spellings[field] for name, spellings in _FIELDS.items()}
    )
    for line in _FOR_BOTH_FIELDS.strip().splitlines()
    for sample in line.split(";")
    for field in (0, 1)
)

LINALG_DRAWS = "T.svd_lowrank(general, 2)[1]; T.pca_lowrank(general, 1)[1]"
