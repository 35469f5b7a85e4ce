"""The legacy types of sparse tensors on the CPU, and operators on sparse tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor import legacy_types as _legacy_types
from gotensor.functional import atleast_2d

__all__ = ["addmm", "log_softmax", "mm", "softmax", "spdiags", "sum"]

if TYPE_CHECKING:
    from gotensor._stubs.legacy_names import *  # noqa: F403

globals().update(_legacy_types.types_in(__name__))


def mm(mat1: Tensor, mat2: Tensor, reduce: str | None = None) -> Tensor:
    """The product of two matrices. A sparse one gets a gradient only at its entries.

    For a CSR matrix and a dense one, `reduce` says how the terms of an element combine: by their
    "sum", "mean", "amax" or "amin". A row without entries gives zeros.
    """
    if reduce is not None:
        if reduce not in ("sum", "mean", "amax", "max", "amin", "min"):
            raise RuntimeError(f"expected sum, mean, amax or amin, got {reduce=}")
        if (mat1.layout, mat2.layout) != (_C.sparse_csr, _C.strided):
            raise NotImplementedError("reduce needs a CSR matrix and a dense one")
        if reduce == "mean":
            return mm(mat1, mat2) / mat1.crow_indices().diff().clamp(min=1)[:, None]
        if reduce != "sum":
            return _extreme_terms(mat1, mat2, "a" + reduce[-3:])
    return _C.mm(_C._sparse_masked(mat1), _C._sparse_masked(mat2))


def _extreme_terms(matrix: Tensor, dense: Tensor, reduce: str) -> Tensor:
    """Picks each term by its place, so that the first of equal ones gets the whole gradient."""
    if (matrix.dim(), dense.dim()) != (2, 2) or matrix.size(1) != dense.size(0):
        raise RuntimeError(f"shapes {[*matrix.shape]} and {[*dense.shape]} can't be multiplied")
    rows, columns = _C._convert_indices_from_csr_to_coo(matrix.crow_indices(), matrix.col_indices())
    terms = matrix.values()[:, None] * dense[columns]
    plain, count, targets = terms.detach(), len(terms), rows[:, None].expand_as(terms)
    blank = plain.new_zeros(matrix.size(0), dense.size(1))
    best = blank.scatter_reduce(0, targets, plain, reduce, include_self=False)
    places = _C.arange(count, device=rows.device)[:, None]
    candidates = places.where((plain == best[rows]) | plain.isnan(), count)
    firsts = rows.new_full(best.shape, count).scatter_reduce_(0, targets, candidates, "amin")
    return _C.cat([terms, terms.new_zeros(1, dense.size(1))]).gather(0, firsts)


def spdiags(
    diagonals: Tensor, offsets: Tensor, shape: Sequence[int], layout: _C.layout | None = None
) -> Tensor:
    """The matrix with each row of diagonals on the diagonal at its offset, aligned by column."""
    diagonals, offsets, (height, width) = atleast_2d(diagonals), offsets.reshape(-1), shape
    if diagonals.dim() != 2 or len(diagonals) != len(offsets) or offsets.dtype != _C.int64:
        raise RuntimeError("expected a matrix of diagonals, and an int64 offset for each row")
    if len(offsets.unique()) != len(offsets):
        raise RuntimeError("an offset is repeated")
    diagonals = diagonals[:, :width]
    columns = _C.arange(diagonals.size(1), device=diagonals.device).expand_as(diagonals)
    rows = columns - offsets.to(columns.device)[:, None]
    inside = (rows >= 0) & (rows < height)
    indices = _C.stack([rows[inside], columns[inside]])
    matrix = _C.sparse_coo_tensor(indices, diagonals[inside], shape, device=diagonals.device)
    return matrix.to_sparse(layout=layout or _C.sparse_coo)


def addmm(
    mat: Tensor, mat1: Tensor, mat2: Tensor, *, beta: complex = 1, alpha: complex = 1
) -> Tensor:
    """beta * mat + alpha * mm(mat1, mat2)."""
    return _C.addmm(mat, _C._sparse_masked(mat1), _C._sparse_masked(mat2), beta=beta, alpha=alpha)


def sum(
    input: Tensor, dim: int | Sequence[int] | None = None, dtype: _C.dtype | None = None
) -> Tensor:
    """The sums over dim, by default all. They are sparse while a sparse dimension is left."""
    input = _C._sparse_masked(input)
    return input.sum(dtype=dtype) if dim is None else input.sum(dim, dtype=dtype)


def softmax(input: Tensor, dim: int, dtype: _C.dtype | None = None) -> Tensor:
    """The softmax of the entries along dim. Absent ones count as -inf, and stay absent."""
    return _C._sparse_softmax(input.to(dtype or input.dtype), dim, False)


def log_softmax(input: Tensor, dim: int, dtype: _C.dtype | None = None) -> Tensor:
    """The logarithm of each entry of softmax."""
    return _C._sparse_softmax(input.to(dtype or input.dtype), dim, True)
