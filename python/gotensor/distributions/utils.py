"""Helpers for writing distributions."""

import math
from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.autograd import enable_grad
from gotensor.functional import broadcast_tensors

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

Shape = Sequence[int]
Value = Tensor | float

euler_constant = 0.5772156649015329


def broadcast_all(*values: Value) -> tuple[Tensor, ...]:
    """Expand tensors and numbers to one shape. Numbers take the first tensor's dtype and device."""
    for value in values:
        if not isinstance(value, Tensor | Number):
            raise ValueError(f"expected a tensor or a number, got {type(value).__name__}")
    first = next((x for x in values if isinstance(x, Tensor)), None)
    dtype, device = (_C.get_default_dtype(), None) if first is None else (first.dtype, first.device)
    tensors = (
        x if isinstance(x, Tensor) else _C.tensor(x, dtype=dtype, device=device) for x in values
    )
    return tuple(broadcast_tensors(*tensors))


def _standard_normal(shape: Shape, dtype: _C.dtype, device: _C.device) -> Tensor:
    return _C.randn(shape, dtype=dtype, device=device)


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    return value.sum(tuple(range(-dim, 0))) if dim else value


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """Probabilities from log-odds, or else from log-weights along the last dimension."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities one rounding error away from 0 and 1."""
    margin = finfo(probs.dtype).eps
    return probs.clamp(margin, 1 - margin)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Finite log-odds, or else logarithms, of probabilities."""
    inside = clamp_probs(probs)
    return inside.log() - (-inside).log1p() if is_binary else inside.log()


class lazy_property:
    """A property that is computed once, with gradients on, and then is a plain attribute."""

    def __init__(self, wrapped: Callable[[Any], Any]) -> None:
        self.wrapped, self.__doc__ = wrapped, wrapped.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        with enable_grad():
            value = vars(instance)[self.wrapped.__name__] = self.wrapped(instance)
        return value


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """The elements on and below a diagonal of square matrices, row by row."""
    size = mat.shape[-1]
    if not -size <= diag < size:
        raise ValueError(f"a matrix of size {size} has no diagonal {diag}")
    rows, columns = _C.tril_indices(size, size, diag, device=mat.device)
    return mat[..., rows, columns]


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """Undo `tril_matrix_to_vec`, with zeros above the diagonal."""
    count, above = vec.shape[-1], max(diag, 0)
    side = (math.isqrt(8 * (count + above * (above + 1)) + 1) - 1) // 2
    rows, columns = _C.tril_indices(side - diag, side - diag, diag, device=vec.device)
    if len(rows) != count:
        raise ValueError(f"{count} elements don't fill a square matrix up to diagonal {diag}")
    matrix = vec.new_zeros((*vec.shape[:-1], side - diag, side - diag))
    matrix[..., rows, columns] = vec
    return matrix
