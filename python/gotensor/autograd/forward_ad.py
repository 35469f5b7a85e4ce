"""Forward mode is absent. Programs can still ask whether a tensor has a tangent: none has."""

from typing import NamedTuple

from gotensor._C import Tensor
from gotensor._loading import lazy as _lazy

__all__ = ["UnpackedDualTensor", "unpack_dual"]


class UnpackedDualTensor(NamedTuple):
    """A tensor's value and its tangent."""

    primal: Tensor
    tangent: Tensor | None


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """The tensor itself, and no tangent."""
    return UnpackedDualTensor(tensor, None)


__getattr__ = _lazy.getter(__name__)
