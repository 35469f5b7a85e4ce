"""Helpers around tensors and modules."""

from gotensor.utils import hooks

__all__ = ["hooks"]
