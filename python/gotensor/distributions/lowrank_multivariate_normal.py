"""The multivariate normal distribution with a covariance of low rank plus a diagonal."""

from typing import Any, ClassVar

from gotensor import _C, linalg
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._covariance import Gaussian, log_det_of_square, mahalanobis
from gotensor.distributions.utils import Shape, lazy_property
from gotensor.functional import broadcast_shapes

__all__ = ["LowRankMultivariateNormal"]


class LowRankMultivariateNormal(Gaussian):
    """A normal vector of covariance cov_factor @ cov_factor.mT + diag(cov_diag).

    By the Woodbury identity, densities need only a matrix of the factor's rank.
    """

    arg_constraints: ClassVar[Any] = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        event = loc.shape[-1:]
        if not event or cov_factor.shape[-2:-1] != event or cov_diag.shape[-1:] != event:
            shapes = [tuple(x.shape) for x in (loc, cov_factor, cov_diag)]
            raise ValueError(
                f"expected the shapes (..., n), (..., n, rank) and (..., n), got {shapes}"
            )
        try:
            batch = broadcast_shapes(loc.shape[:-1], cov_factor.shape[:-2], cov_diag.shape[:-1])
        except RuntimeError as mismatch:
            raise ValueError(f"the parameters' batch shapes differ: {mismatch}") from None
        self.loc, self.cov_factor = loc.expand((*batch, -1)), cov_factor.expand((*batch, -1, -1))
        self.cov_diag = cov_diag.expand((*batch, -1))
        super().__init__(batch, event, validate_args)
        self._factor, self._diagonal = cov_factor, cov_diag
        self._weighted = cov_factor / cov_diag.unsqueeze(-1)
        identity = _C.eye(cov_factor.shape[-1], dtype=loc.dtype, device=loc.device)
        self._inner_factor = linalg.cholesky(identity + cov_factor.mT @ self._weighted)

    @property
    def variance(self) -> Tensor:
        return self.cov_factor.square().sum(-1) + self.cov_diag

    @property
    def __covariance(self) -> Tensor:
        return self._factor @ self._factor.mT + self._diagonal.diag_embed()

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._batched_(self.__covariance)

    @lazy_property
    def _unbroadcasted_scale_tril(self) -> Tensor:
        return linalg.cholesky(self.__covariance)

    @property
    def _log_det_(self) -> Tensor:
        return log_det_of_square(self._inner_factor) + self._diagonal.log().sum(-1)

    def _distance_(self, offsets: Tensor) -> Tensor:
        projected = (offsets.unsqueeze(-2) @ self._weighted).squeeze(-2)
        return (offsets.square() / self._diagonal).sum(-1) - mahalanobis(
            self._inner_factor, projected
        )

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shared = self.loc.new_empty(
            (*sample_shape, *self._batch_shape, 1, self._factor.shape[-1])
        ).normal_()
        own = self._blank_(self.loc, sample_shape).normal_()
        return self.loc + (shared @ self._factor.mT).squeeze(-2) + own * self._diagonal.sqrt()
