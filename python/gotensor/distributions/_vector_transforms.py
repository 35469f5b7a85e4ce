"""Transforms of vectors and matrices."""

import math

from gotensor import _C, linalg
from gotensor._C import Tensor
from gotensor._tensor.size import Size
from gotensor._tensor.typeinfo import finfo
from gotensor.distributions import constraints
from gotensor.distributions._base_transforms import Transform
from gotensor.distributions._scalar_transforms import TanhTransform, _Fixed, _open_sigmoid
from gotensor.distributions.utils import (
    Shape,
    tril_matrix_to_vec,
    vec_to_tril_matrix,
)
from gotensor.nn.functional import (
    logsigmoid,
    pad,
)


def _leading(shape: Shape, event_dim: int) -> Shape:
    if len(shape) < event_dim:
        raise ValueError(f"expected at least {event_dim} dimensions, got the shape {tuple(shape)}")
    return shape[: len(shape) - event_dim]


class ReshapeTransform(Transform):
    """Changes the last dimensions from one shape to another."""

    bijective = True

    def __init__(self, in_shape: Shape, out_shape: Shape, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        if self.in_shape.numel() != self.out_shape.numel():
            raise ValueError(f"{in_shape=} and {out_shape=} must have as many elements")
        self.domain = constraints.independent(constraints.real, len(in_shape))
        self.codomain = constraints.independent(constraints.real, len(out_shape))

    @staticmethod
    def __swap(shape: Shape, old: Size, new: Size) -> Size:
        batch = _leading(shape, len(old))
        if tuple(shape[len(batch) :]) != old:
            raise ValueError(f"the shape {tuple(shape)} must end with {tuple(old)}")
        return Size((*batch, *new))

    def forward_shape(self, shape: Shape) -> Shape:
        return self.__swap(shape, self.in_shape, self.out_shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.__swap(shape, self.out_shape, self.in_shape)

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(_leading(x.shape, len(self.in_shape)))


class SoftmaxTransform(_Fixed):
    """y = softmax(x), along the last dimension."""

    domain = constraints.real_vector
    codomain = constraints.simplex

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


class StickBreakingTransform(_Fixed):
    """A bijection onto the simplex, of one more element: each x takes a share of what is left."""

    domain = constraints.real_vector
    codomain = constraints.simplex
    bijective = True

    @staticmethod
    def __centring(x: Tensor) -> Tensor:
        """Log-odds against each share, which make zeros break the stick evenly."""
        return _C.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()

    def _call(self, x: Tensor) -> Tensor:
        shares = _open_sigmoid(x - self.__centring(x))
        left = pad((1 - shares).cumprod(-1), (1, 0), value=1)
        return left * pad(shares, (0, 1), value=1)

    def _inverse(self, y: Tensor) -> Tensor:
        taken = y[..., :-1]
        left = (1 - taken.cumsum(-1)).clamp(min=finfo(y.dtype).tiny)
        return taken.log() - left.log() + self.__centring(taken)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (logsigmoid(self.__centring(x) - x) + y[..., :-1].log()).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        return Size((*_leading(shape, 1), shape[-1] + 1))

    def inverse_shape(self, shape: Shape) -> Shape:
        return Size((*_leading(shape, 1), shape[-1] - 1))


class LowerCholeskyTransform(_Fixed):
    """Keeps a matrix's lower triangle, and makes the diagonal positive by exp."""

    domain = constraints.independent(constraints.real, 2)
    codomain = constraints.lower_cholesky

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + x.diagonal(0, -2, -1).exp().diag_embed()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + y.diagonal(0, -2, -1).log().diag_embed()


class PositiveDefiniteTransform(_Fixed):
    """The matrix whose Cholesky factor LowerCholeskyTransform gives."""

    domain = constraints.independent(constraints.real, 2)
    codomain = constraints.positive_definite

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(linalg.cholesky(y))


class CorrCholeskyTransform(_Fixed):
    """A bijection from n (n - 1) / 2 numbers to the Cholesky factor of a correlation matrix.

    Their tanh are the partial correlations: each takes a share of the length that its row has left.
    """

    domain = constraints.real_vector
    codomain = constraints.corr_cholesky
    bijective = True

    @staticmethod
    def __left(y: Tensor) -> Tensor:
        """The squared length that a row has left before each element below the diagonal."""
        return tril_matrix_to_vec(1 - pad(y.square().cumsum(-1), (1, -1)), -1)

    def _call(self, x: Tensor) -> Tensor:
        limit = 1 - finfo(x.dtype).eps
        shares = vec_to_tril_matrix(x.tanh().clamp(-limit, limit), -1)
        left = pad((1 - shares.square()).sqrt().cumprod(-1), (1, -1), value=1)
        return left * (shares + _C.eye(shares.shape[-1], dtype=x.dtype, device=x.device))

    def _inverse(self, y: Tensor) -> Tensor:
        return (tril_matrix_to_vec(y, -1) / self.__left(y).sqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.__left(y).log() / 2 + TanhTransform().log_abs_det_jacobian(x, y)).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        batch, size = _leading(shape, 1), math.isqrt(2 * shape[-1]) + 1
        if size * (size - 1) != 2 * shape[-1]:
            raise ValueError(f"{shape[-1]} elements don't fill the triangle below a diagonal")
        return Size((*batch, size, size))

    def inverse_shape(self, shape: Shape) -> Shape:
        batch = _leading(shape, 2)
        if shape[-1] != shape[-2]:
            raise ValueError(f"expected square matrices, got the shape {tuple(shape)}")
        return Size((*batch, shape[-1] * (shape[-1] - 1) // 2))
