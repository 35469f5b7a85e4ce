"""Helpers for the tests of code that uses tensors."""

from gotensor.testing._comparison import assert_allclose, assert_close
from gotensor.testing._creation import make_tensor

__all__ = ["assert_allclose", "assert_close", "make_tensor"]
