"""Matrices with orthonormal columns, or rows if they are wide, as a parametrization."""

import gotensor
from gotensor import linalg
from gotensor._C import Tensor
from gotensor.nn.modules.module import Module

MAPS = ("matrix_exp", "cayley", "householder")


def _identity(like: Tensor, rows: int, columns: int) -> Tensor:
    return gotensor.eye(rows, columns, dtype=like.dtype, device=like.device)


def _orthonormalised(tall: Tensor) -> Tensor:
    """The result of Gram-Schmidt on the columns."""
    q, r = linalg.qr(tall)
    return q * r.diagonal(0, -2, -1).sgn().unsqueeze(-2)


class _Orthogonal(Module):
    """Maps the lower triangle of a tall matrix to orthonormal columns, which `base` then turns."""

    base: Tensor

    def __init__(self, weight: Tensor, orthogonal_map: str, use_trivialization: bool) -> None:
        super().__init__()
        self.shape = weight.shape
        self.orthogonal_map = orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def __turned(self, matrix: Tensor) -> Tensor:
        return matrix.mT if self.shape[-2] < self.shape[-1] else matrix

    def forward(self, original: Tensor) -> Tensor:
        tall = self.__turned(original)
        rows, columns = tall.shape[-2:]
        if self.orthogonal_map == "householder":
            vectors = tall.tril(-1)
            q = linalg.householder_product(vectors, 2 / (1 + vectors.square().sum(-2)))
            # The diagonal holds the columns' signs, and isn't learnt.
            q = q * tall.detach().diagonal(0, -2, -1).trunc().unsqueeze(-2)
        else:
            lower = gotensor.nn.functional.pad(tall.tril(), (0, rows - columns))
            skew, one = lower - lower.mH, _identity(tall, rows, rows)
            if self.orthogonal_map == "cayley":
                q = linalg.solve(one - skew / 2, one + skew / 2)[..., :columns]
            else:
                q = linalg.matrix_exp(skew)[..., :columns]
        return self.__turned(self.base @ q if "base" in self._buffers else q)

    def right_inverse(self, value: Tensor) -> Tensor:
        if value.shape != self.shape:
            raise ValueError(f"orthogonal: expected a tensor of {self.shape}, got {value.shape}")
        tall = self.__turned(value)
        *batch, rows, columns = tall.shape
        if "base" not in self._buffers:
            return self.__turned(self.__reflectors(tall))
        if rows > columns:
            tall = gotensor.cat([tall, tall.new_empty(*batch, rows, rows - columns).normal_()], -1)
        self.base = _orthonormalised(tall)
        # Each map takes this to the identity.
        return self.__turned(-_identity(tall, rows, columns)).expand_as(value).contiguous()

    def __reflectors(self, tall: Tensor) -> Tensor:
        if self.orthogonal_map != "householder":
            raise NotImplementedError(
                f"a weight under {self.orthogonal_map} can be assigned only with use_trivialization"
            )
        packed, scales = gotensor.geqrf(tall)
        diagonal = packed.diagonal(0, -2, -1)
        # A scale of zero means no reflection, where forward always makes one.
        diagonal.copy_(gotensor.where(scales == 0, -diagonal.sign(), diagonal.sign()))
        return packed
