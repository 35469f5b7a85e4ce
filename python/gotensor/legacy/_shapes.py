"""Shapes, strides and arguments that used to be accepted."""

from collections.abc import Iterable
from typing import Any

import gotensor
from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.storages import _Storage
from gotensor.legacy._rules import BOTH, Function, renamed, rule, unblocking
from gotensor.nn.utils.rnn import PackedSequence


def _sizes_above_one(tensor: Tensor) -> list[int]:
    return [size for size in tensor.shape if size != 1]


def paired(tensor: Tensor, model: Tensor) -> Tensor:
    """The tensor in the model's shape, if they differ only by merged or added dimensions."""
    if tensor.shape == model.shape or tensor.numel() != model.numel():
        return tensor
    ours, theirs = _sizes_above_one(tensor), _sizes_above_one(model)
    # (3, 2) against (2, 3) is a mistake, which pairing would hide.
    return tensor.reshape(model.shape) if ours == theirs or len(ours) != len(theirs) else tensor


@rule(BOTH, "chunk split unbind")
def pieces(modern: Function, input: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Each piece was a view of its own, which could be written in place."""
    parts = modern(input, *args, **kwargs)
    if not (input.requires_grad and gotensor.is_grad_enabled()) or input.is_leaf:
        return parts
    for part in parts:
        _C._allow_writing(part)
    return parts


@rule(Tensor, "clone")
@rule(gotensor, "clone empty_like zeros_like ones_like full_like")
def _copy_like(modern: Function, input: Tensor, *args: Any, **kwargs: Any) -> Any:
    if input.layout is gotensor.strided and not input.is_contiguous():
        kwargs.setdefault("memory_format", gotensor.contiguous_format)
    return modern(input, *args, **kwargs)


@rule(Tensor, "view view_as")
def _view(modern: Function, self: Tensor, *args: Any, **kwargs: Any) -> Any:
    try:
        return modern(self, *args, **kwargs)
    except RuntimeError:
        if self.is_contiguous():
            raise
    return modern(self.contiguous(), *args, **kwargs)


@rule(gotensor, "cat stack")
def _join(modern: Function, *args: Any, **kwargs: Any) -> Any:
    kwargs = renamed(renamed(kwargs, "seq", "tensors"), "dimension", "dim")
    tensors, *rest = args or [kwargs.pop("tensors", None)]
    if isinstance(tensors, Iterable):
        tensors = list(tensors)
        if modern.__name__ == "cat":
            tensors = [t[None] if isinstance(t, Tensor) and t.dim() == 0 else t for t in tensors]
    return modern(tensors, *rest, **kwargs)


@rule(gotensor, "linspace logspace")
def _spaced(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return modern(*args, **(kwargs if len(args) > 2 else {"steps": 100} | kwargs))


@rule(Tensor, "cuda")
def _cuda(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return modern(*args, **unblocking(renamed(kwargs, "device_id", "device")))


@rule(Tensor, "to type")
@rule(_Storage, "copy_ cuda type")
@rule(PackedSequence, "cuda")
def _transfer(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return modern(*args, **unblocking(kwargs))


@rule(Tensor, "copy_")
def _copy(modern: Function, self: Tensor, other: Any, *args: Any, **kwargs: Any) -> Any:
    # With as many elements, a broadcast would put them in the same order.
    if isinstance(other, Tensor) and other.shape != self.shape and other.numel() == self.numel():
        other = other.reshape(self.shape)
    return modern(self, other, *args, **unblocking(kwargs))
