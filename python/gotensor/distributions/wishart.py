"""The Wishart distribution."""

import math
from typing import Any

from gotensor import _C, linalg
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.distributions import constraints
from gotensor.distributions._covariance import Covariance, log_det_of_square
from gotensor.distributions._odds import exactly_one
from gotensor.distributions.chi2 import Chi2
from gotensor.distributions.exp_family import ExponentialFamily
from gotensor.distributions.utils import (
    Shape,
    Value,
    vec_to_tril_matrix,
)

__all__ = ["Wishart"]


class Wishart(Covariance, ExponentialFamily):
    """The sum of x @ x.mT over `df` normal vectors x of mean 0 and the given covariance."""

    support = constraints.positive_definite
    has_rsample = True

    def __init__(
        self,
        df: Value,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        matrix = exactly_one(**forms)[1]
        df = df if isinstance(df, Tensor) else matrix.new_tensor(df)
        self.df = df.expand(self._set_matrix_(df.shape, **forms))
        super().__init__(self.df.shape, matrix.shape[-2:], validate_args)
        self._factorise_(covariance_matrix, precision_matrix, scale_tril)

    @property
    def __size(self) -> int:
        return self._event_shape[-1]

    @property
    def arg_constraints(self) -> Any:
        return {**self._matrix_constraints_, "df": constraints.greater_than(self.__size - 1)}

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        excess = (self.df - self.__size - 1)[..., None, None]
        return excess.masked_fill(excess <= 0, math.nan) * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        variances = self.covariance_matrix.diagonal(0, -2, -1)
        products = variances.unsqueeze(-1) * variances.unsqueeze(-2)
        return self.df[..., None, None] * (self.covariance_matrix.square() + products)

    @property
    def __row_dfs(self) -> Tensor:
        return self.df.unsqueeze(-1) - _C.arange(self.__size).to(self.df)

    @property
    def _log_area_(self) -> Tensor:
        return self.df / 2 * (
            log_det_of_square(self._unbroadcasted_scale_tril) + self.__size * math.log(2)
        ) + _C.mvlgamma(self.df / 2, self.__size)

    def rsample(self, sample_shape: Shape = (), max_try_correction: int | None = None) -> Tensor:
        """Draws by Bartlett's decomposition. Those that round to singular are drawn again."""
        draws = self._bartlett_sampling(sample_shape)
        tries = 10 if max_try_correction is None else max_try_correction
        if tries:
            # PyTorch draws the regular ones again. That does no harm, and a seed must agree.
            rows = (*sample_shape, math.prod(self._batch_shape))
            again = self.support.check(draws).reshape(rows).any(-1)
            draws[again] = self._bartlett_sampling((int(again.sum()),))
        for _ in range(tries):
            if (regular := self.support.check(draws)).all():
                break
            others = self._bartlett_sampling(sample_shape)
            draws = _C.where(regular[..., None, None], draws, others)
        return draws

    def _bartlett_sampling(self, sample_shape: Shape = ()) -> Tensor:
        lengths = Chi2(self.__row_dfs, False).rsample(sample_shape).sqrt()
        below = lengths.new_empty((*lengths.shape[:-1], math.comb(self.__size, 2))).normal_()
        triangle = lengths.clamp(min=finfo(lengths.dtype).eps).diag_embed() + vec_to_tril_matrix(
            below, -1
        )
        factor = self._unbroadcasted_scale_tril @ triangle
        return factor @ factor.mT

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        trace = (self.precision_matrix * value).sum((-2, -1))
        return (
            (self.df - self.__size - 1) * linalg.slogdet(value)[1] - trace
        ) / 2 - self._log_area_

    def entropy(self) -> Tensor:
        mean_log_det = log_det_of_square(self._unbroadcasted_scale_tril) + (
            (self.__row_dfs / 2).digamma() + math.log(2)
        ).sum(-1)
        return (
            self._log_area_
            + (self.df * self.__size - (self.df - self.__size - 1) * mean_log_det) / 2
        )
