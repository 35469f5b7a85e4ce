"""Subscripts, and 0-dim tensors where there used to be vectors of one element, or numbers."""

from functools import cache
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.legacy._counts import number
from gotensor.legacy._masks import as_mask
from gotensor.legacy._rules import BOTH, Function, rule
from gotensor.legacy._variables import gives_numbers


def _subscript(tensor: Tensor, index: Any) -> Any:
    if isinstance(index, tuple):
        return tuple([_item(tensor, item) for item in index])
    index = _item(tensor, index)
    is_mask = isinstance(index, Tensor) and index.dtype is gotensor.bool
    # A mask needed only as many elements as the tensor.
    if is_mask and index.numel() == tensor.numel() and index.shape != tensor.shape[: index.dim()]:
        return index.reshape(tensor.shape)
    return index


def _item(tensor: Tensor, index: Any) -> Any:
    if isinstance(index, Tensor):
        return as_mask(index.cpu() if tensor.is_cpu else index)
    return index


def _is_first(index: object) -> bool:
    return type(index) is int and index in (0, -1)


@rule(Tensor, "__getitem__")
def _get(modern: Function, self: Tensor, index: Any) -> Any:
    if self.dim() == 0 and _is_first(index):
        # A number would cut the graph unnoticed.
        return self if self.requires_grad else self.item()
    result = modern(self, _subscript(self, index))
    return (
        number(result.item()) if gives_numbers(self) and result.dim() == 0 < self.dim() else result
    )


@rule(Tensor, "__setitem__")
def _set(modern: Function, self: Tensor, index: Any, value: Any) -> None:
    index = ... if self.dim() == 0 and _is_first(index) else _subscript(self, index)
    try:
        modern(self, index, value)
        return
    except RuntimeError:
        if not isinstance(value, Tensor) or (place := self[index]).numel() != value.numel():
            raise
    # The value has another shape, or overlaps the place, as when a stack of frames shifts.
    modern(self, index, value.reshape(place.shape).clone())


@rule(BOTH, "scatter scatter_")
def _scatter(modern: Function, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 4 and all(isinstance(x, Tensor) for x in args[2:]) and args[3].dim() == 0:
        args = *args[:3], args[3].to(args[0]).expand_as(args[2])
    return modern(*args, **kwargs)


@rule(BOTH, "index_put index_put_")
def _put(modern: Function, input: Tensor, indices: Any, *args: Any, **kwargs: Any) -> Any:
    return modern(input, _subscript(input, tuple(indices)), *args, **kwargs)


@rule(Tensor, "__hash__")
def _hash(modern: Function, self: Tensor) -> int:
    # An element was a number, so `words[indices[0]]` found its key.
    if self._base is not None and self.dim() == 0 and not self.is_floating_point():
        return hash(self.item())
    return int(modern(self))


@rule(Tensor, "numpy")
def _to_numpy(modern: Function, self: Tensor, **options: Any) -> Any:
    array = modern(self, **options)
    return array.view(_scalar_array_class()) if array.ndim == 0 else array


@rule(Tensor, "__array__")
def _as_array(modern: Function, self: Tensor, *args: Any, **kwargs: Any) -> Any:
    # A sum was a number, on no device, so `np.mean(losses)` took a list of them.
    return modern(self.cpu() if self.dim() == 0 else self, *args, **kwargs)


@cache
def _scalar_array_class() -> type:
    import numpy

    class ScalarArray(numpy.ndarray):
        """A 0-dim array that also answers to `[0]`. What is made from it is a plain array."""

        def __getitem__(self, index: Any) -> Any:
            return numpy.asarray(self)[() if self.ndim == 0 and _is_first(index) else index]

        def __array_wrap__(self, array: Any, *context: Any) -> Any:
            return numpy.asarray(array)[()]

        def __reduce_ex__(self, protocol: Any) -> Any:
            return numpy.asarray(self).__reduce_ex__(protocol)

        def __repr__(self) -> str:
            return repr(numpy.asarray(self))

    return ScalarArray
