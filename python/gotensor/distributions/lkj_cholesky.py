"""The distribution of Lewandowski, Kurowicka and Joe (2009) over correlation matrices."""

import math
from typing import Any, ClassVar

from gotensor import _C, linalg
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions.beta import Beta
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.utils import (
    Shape,
    Value,
    broadcast_all,
)

__all__ = ["LKJCholesky"]


class LKJCholesky(Distribution):
    """Cholesky factors of correlation matrices, with odds of det ** (concentration - 1)."""

    arg_constraints: ClassVar[Any] = {"concentration": constraints.positive}
    support = constraints.corr_cholesky

    def __init__(
        self, dim: int, concentration: Value = 1.0, validate_args: bool | None = None
    ) -> None:
        if dim < 2:
            raise ValueError(f"dim must be at least 2, got {dim}")
        self.dim, (self.concentration,) = dim, broadcast_all(concentration)
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    def __rows(self) -> tuple[Tensor, Tensor]:
        """For each row, the Beta parameters of its squared length off the diagonal."""
        row = _C.arange(self.dim).to(self.concentration).clamp(min=1)
        return row / 2, self.concentration.unsqueeze(-1) + (self.dim - 1 - row) / 2

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws by the onion method: each row is a random length in a random direction."""
        squares = Beta(*self.__rows(), False).sample(sample_shape).unsqueeze(-1)
        directions = self._blank_(squares, sample_shape).normal_().tril(-1)
        lengths = linalg.vector_norm(directions, dim=-1, keepdim=True)
        below = squares.sqrt() * directions / lengths.masked_fill(lengths == 0, 1)
        left = (1 - below.square().sum(-1)).clamp(min=finfo(below.dtype).tiny)
        return below + left.sqrt().diag_embed()

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        off, on = (x[..., 1:] for x in self.__rows())
        log_areas = off * math.log(math.pi) + on.lgamma() - (off + on).lgamma()
        return (2 * (on - 1) * value.diagonal(0, -2, -1)[..., 1:].log() - log_areas).sum(-1)
