"""Linear algebra under its LAPACK names, with the arguments and results that those had."""

from typing import Any, NamedTuple

import gotensor
from gotensor import linalg
from gotensor._C import Tensor

__all__ = [
    "btrifact", "btrifact_with_info", "btrisolve", "btriunpack", "eig", "gels", "gesv", "lstsq",
    "matrix_rank", "potrf", "potri", "potrs", "pstrf", "solve", "symeig", "trtrs",
]  # fmt: skip


class Solved(NamedTuple):
    solution: Tensor
    LU: Tensor


class Fitted(NamedTuple):
    solution: Tensor
    QR: Tensor


class Spectrum(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


def _columns(b: Tensor) -> Tensor:
    return b.unsqueeze(1) if b.dim() == 1 else b


def gesv(b: Tensor, A: Tensor) -> Solved:
    """The X for which A X = b, and A's LU factors."""
    factors, pivots = linalg.lu_factor(A)
    return Solved(linalg.lu_solve(factors, pivots, _columns(b)), factors)


def trtrs(
    b: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Any:
    """The X for which A X = b, where A is triangular, and a copy of A."""
    return gotensor.triangular_solve(_columns(b), A, upper, transpose, unitriangular)


def gels(b: Tensor, A: Tensor) -> Fitted:
    """The least-squares or least-norm X for which A X = b, and A's QR or LQ factors.

    Below a least-squares X, the rows of each column have the norm of its residual.
    """
    b, (rows, columns) = _columns(b), A.shape
    if rows < columns:
        q, r = linalg.qr(A.t())
        solution = q @ linalg.solve_triangular(r.t(), b, upper=False)
        return Fitted(solution, gotensor.geqrf(A.detach().t())[0].t())
    factors, scales = gotensor.geqrf(A.detach())
    residuals = gotensor.ormqr(factors, scales, b.detach(), True, True)[columns:]
    q, r = linalg.qr(A)
    solution = linalg.solve_triangular(r, q.t() @ b, upper=True)
    return Fitted(gotensor.cat([solution, residuals]), factors)


solve, lstsq = gesv, gels


def potrf(a: Tensor, upper: bool = True) -> Tensor:
    """The Cholesky factor."""
    return linalg.cholesky(a, upper=upper)


def potrs(b: Tensor, u: Tensor, upper: bool = True) -> Tensor:
    """The X for which A X = b, from A's Cholesky factor."""
    return gotensor.cholesky_solve(_columns(b), u, upper)


def potri(u: Tensor, upper: bool = True) -> Tensor:
    """A matrix's inverse, from its Cholesky factor."""
    return gotensor.cholesky_inverse(u, upper)


def pstrf(a: Tensor, upper: bool = True, tol: float = -1) -> tuple[Tensor, Tensor]:
    """The Cholesky factor of a semidefinite `a[order][:, order]`, and that order."""
    size, rest, rows = len(a), a, gotensor.zeros_like(a)
    if tol < 0:
        tol = size * gotensor.finfo(a.dtype).eps * float(a.diagonal().max())
    order = list(range(size))
    for i in range(size):
        best = i + int(rest.diagonal()[order[i:]].argmax())
        pivot = rest[order[best], order[best]]
        if pivot <= tol:
            break
        order[i], order[best] = order[best], order[i]
        rows[i] = row = rest[order[i]] / pivot.sqrt()
        rest = rest - row.outer(row)
    factor = rows[:, order].triu()
    pivots = gotensor.tensor(order, dtype=gotensor.int32, device=a.device)
    return factor if upper else factor.t(), pivots


def symeig(input: Tensor, eigenvectors: bool = False, upper: bool = True) -> Spectrum:
    """A symmetric matrix's eigenvalues, ascending, and its eigenvectors or else zeros."""
    values, vectors = linalg.eigh(input, "U" if upper else "L")
    return Spectrum(values, vectors if eigenvectors else gotensor.zeros_like(vectors))


def eig(input: Tensor, eigenvectors: bool = False) -> Spectrum:
    """The eigenvalues, as rows of real and imaginary part, and the eigenvectors or else nothing.

    The two columns of a conjugate pair hold the real and the imaginary part of its first vector.
    """
    values, vectors = linalg.eig(input)
    packed = gotensor.where(values.imag < 0, -vectors.imag, vectors.real)
    return Spectrum(gotensor.view_as_real(values), packed if eigenvectors else input.new_empty(0))


def matrix_rank(input: Tensor, tol: float | None = None, symmetric: bool = False) -> Tensor:
    """The number of singular values above a tolerance."""
    if tol is None:
        return linalg.matrix_rank(input, hermitian=symmetric)
    return linalg.matrix_rank(input, atol=tol, rtol=0.0, hermitian=symmetric)


def btrifact_with_info(A: Tensor, pivot: bool = True) -> tuple[Tensor, ...]:
    """Each matrix's LU factors and pivots, and a code that is 0 unless it is singular."""
    return tuple(linalg.lu_factor_ex(A, pivot=pivot))


def btrifact(A: Tensor, info: Tensor | None = None, pivot: bool = True) -> tuple[Tensor, ...]:
    """Each matrix's LU factors and pivots. Without `info` to fill, a singular one is an error."""
    if info is None:
        return tuple(linalg.lu_factor(A, pivot=pivot))
    factors, pivots, codes = btrifact_with_info(A, pivot)
    info.resize_(codes.shape).copy_(codes)
    return factors, pivots


def btrisolve(b: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    """The X for which A X = b, from btrifact's results. b holds vectors or matrices."""
    if b.dim() < LU_data.dim():
        return linalg.lu_solve(LU_data, LU_pivots, b.unsqueeze(-1)).squeeze(-1)
    return linalg.lu_solve(LU_data, LU_pivots, b)


def btriunpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> tuple[Tensor | None, ...]:
    """The P, L and U of btrifact's results, with None for those not asked for."""
    p, lower, upper = gotensor.lu_unpack(LU_data, LU_pivots)
    return p if unpack_pivots else None, *((lower, upper) if unpack_data else (None, None))
