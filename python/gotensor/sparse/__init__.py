"""The legacy types of sparse tensors on the CPU, and operators on sparse tensors."""

from __future__ import annotations

from collections.abc import Sequence

from gotensor import _C, _legacy
from gotensor._C import Tensor, addmm, mm

__all__ = ["addmm", "mm", "sum"]

globals().update(_legacy.types_in(__name__))


def sum(
    input: Tensor, dim: int | Sequence[int] | None = None, dtype: _C.dtype | None = None
) -> Tensor:
    """The sums over the given dimensions, by default all: sparse while a sparse one is left."""
    return input.sum(dtype=dtype) if dim is None else input.sum(dim, dtype=dtype)
