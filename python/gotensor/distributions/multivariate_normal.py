"""The multivariate normal distribution."""

from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._covariance import Covariance, Gaussian, log_det_of_square, mahalanobis
from gotensor.distributions.utils import Shape

__all__ = ["MultivariateNormal"]


class MultivariateNormal(Gaussian):
    """A normal vector of mean `loc`. Give the covariance, its inverse or its Cholesky factor."""

    arg_constraints: ClassVar[Any] = {
        "loc": constraints.real_vector,
        **Covariance._matrix_constraints_,
    }

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if loc.dim() == 0:
            raise ValueError("loc needs at least one dimension")
        batch = self._set_matrix_(
            loc.shape[:-1],
            covariance_matrix=covariance_matrix,
            precision_matrix=precision_matrix,
            scale_tril=scale_tril,
        )
        self.loc = loc.expand((*batch, -1))
        super().__init__(batch, loc.shape[-1:], validate_args)
        self._factorise_(covariance_matrix, precision_matrix, scale_tril)

    @property
    def variance(self) -> Tensor:
        variances = self._unbroadcasted_scale_tril.square().sum(-1)
        return variances.expand(self._batch_shape + self._event_shape)

    @property
    def _log_det_(self) -> Tensor:
        return log_det_of_square(self._unbroadcasted_scale_tril)

    def _distance_(self, offsets: Tensor) -> Tensor:
        return mahalanobis(self._unbroadcasted_scale_tril, offsets)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self._blank_(self.loc, sample_shape).normal_().unsqueeze(-2)
        return self.loc + (noise @ self._unbroadcasted_scale_tril.mT).squeeze(-2)
