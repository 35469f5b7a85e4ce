"""Shapes and strides that used to be accepted."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.legacy._rules import Function, rule


@rule(Tensor, "view view_as")
def _view(modern: Function, self: Tensor, *args: Any, **kwargs: Any) -> Any:
    try:
        return modern(self, *args, **kwargs)
    except RuntimeError:
        if self.is_contiguous():
            raise
    return modern(self.contiguous(), *args, **kwargs)


@rule(gotensor, "cat")
def _cat(modern: Function, tensors: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(tensors, list | tuple):
        tensors = [t[None] if isinstance(t, Tensor) and t.dim() == 0 else t for t in tensors]
    return modern(tensors, *args, **kwargs)


@rule(Tensor, "copy_")
def _copy(modern: Function, self: Tensor, other: Any, *args: Any, **kwargs: Any) -> Any:
    # With as many elements, a broadcast would put them in the same order.
    if isinstance(other, Tensor) and other.shape != self.shape and other.numel() == self.numel():
        other = other.reshape(self.shape)
    return modern(self, other, *args, **kwargs)
