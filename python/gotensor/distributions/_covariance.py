"""Distributions with a covariance matrix, which they use through its Cholesky factor."""

import math
from typing import Any, ClassVar

from gotensor import _C, linalg
from gotensor._C import Tensor
from gotensor._tensor.size import Size
from gotensor.distributions import constraints
from gotensor.distributions._odds import exactly_one
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.utils import (
    Shape,
    lazy_property,
)
from gotensor.functional import broadcast_shapes


def log_det_of_square(factor: Tensor) -> Tensor:
    """The log-determinant of factor @ factor.mT, for a triangular factor."""
    return 2 * factor.diagonal(0, -2, -1).log().sum(-1)


def whitened(factor: Tensor, columns: Tensor) -> Tensor:
    """The sum of the squares of inverse(factor) @ columns, for each matrix."""
    return linalg.solve_triangular(factor, columns, upper=False).square().sum((-2, -1))


def mahalanobis(factor: Tensor, vectors: Tensor) -> Tensor:
    """The squared length of inverse(factor) @ vector, for each vector."""
    if factor.dim() > 2:
        return whitened(factor, vectors.unsqueeze(-1))
    # One solve serves all of the vectors, without a copy of the factor for each.
    solved = linalg.solve_triangular(factor, vectors.reshape(-1, vectors.shape[-1]).mT, upper=False)
    return solved.square().sum(0).reshape(vectors.shape[:-1])


class Covariance(Distribution):
    """Stores the form of the matrix that was given, and works out the others when they are read."""

    _matrix_constraints_: ClassVar[Any] = {
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    _unbroadcasted_scale_tril: Tensor

    def _set_matrix_(self, batch_shape: Shape, **forms: Tensor | None) -> Size:
        """Store the matrix, broadcast with a batch shape, and return the common batch shape."""
        name, matrix = exactly_one(**forms)
        if matrix.dim() < 2:
            raise ValueError(f"{name} needs at least two dimensions, got {matrix.dim()}")
        batch = broadcast_shapes(batch_shape, matrix.shape[:-2])
        setattr(self, name, matrix.expand((*batch, -1, -1)))
        return batch

    def _factorise_(self, covariance: Tensor | None, precision: Tensor | None, factor: Any) -> None:
        if covariance is not None:
            factor = linalg.cholesky(covariance)
        elif precision is not None:
            # In reverse order, this gives upper @ upper.mT, whose inverse is lower @ lower.mT.
            upper = linalg.cholesky(precision.flip(-2, -1)).flip(-2, -1)
            identity = _C.eye(upper.shape[-1], dtype=upper.dtype, device=upper.device)
            factor = linalg.solve_triangular(upper.mT, identity, upper=False)
        self._unbroadcasted_scale_tril = factor

    def _batched_(self, matrix: Tensor) -> Tensor:
        return matrix.expand((*self._batch_shape, -1, -1))

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._batched_(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._batched_(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        return self._batched_(_C.cholesky_inverse(self._unbroadcasted_scale_tril))


class Gaussian(Covariance):
    """A normal vector. A subclass defines `_log_det_`, and the squared `_distance_` from `loc`."""

    support = constraints.real_vector
    has_rsample = True
    loc: Tensor
    _log_det_: Any
    _distance_: Any

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        constant = self._event_shape[0] * math.log(math.tau)
        return -(self._distance_(value - self.loc) + self._log_det_ + constant) / 2

    def entropy(self) -> Tensor:
        constant = self._event_shape[0] * math.log(math.tau * math.e)
        return ((self._log_det_ + constant) / 2).expand(self._batch_shape)
