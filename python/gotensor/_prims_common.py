"""Questions about tensors that libraries ask so that a compiler can follow."""

from gotensor._C import Tensor


def is_contiguous_or_false(a: Tensor) -> bool:
    """`a.is_contiguous()`, which is always known here."""
    return a.is_contiguous()
