"""The legacy types of sparse tensors on the CPU, and operators on sparse tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor import legacy_types as _legacy_types

__all__ = ["addmm", "log_softmax", "mm", "softmax", "sum"]

if TYPE_CHECKING:
    from gotensor._stubs.legacy_names import *  # noqa: F403

globals().update(_legacy_types.types_in(__name__))


def mm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices. A sparse one gets a gradient only at its entries."""
    return _C.mm(_C._sparse_masked(mat1), _C._sparse_masked(mat2))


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
