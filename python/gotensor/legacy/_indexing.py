"""Subscripts, and 0-dim tensors where there used to be vectors of one element, or numbers."""

from functools import cache
from typing import Any

from gotensor._C import Tensor
from gotensor.legacy._masks import as_mask
from gotensor.legacy._rules import BOTH, Function, rule


def _subscript(tensor: Tensor, index: Any) -> Any:
    if isinstance(index, tuple):
        return tuple([_subscript(tensor, item) for item in index])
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
    return modern(self, _subscript(self, index))


@rule(Tensor, "__setitem__")
def _set(modern: Function, self: Tensor, index: Any, value: Any) -> None:
    modern(self, ... if self.dim() == 0 and _is_first(index) else _subscript(self, index), value)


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
