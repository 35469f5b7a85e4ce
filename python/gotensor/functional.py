"""Functions whose arguments need Python to unpack, over the extension's operators."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor

__all__ = ["broadcast_tensors"]


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """The tensors expanded to the shape that they all broadcast to."""
    return _C._broadcast_tensors(tensors)
