"""Takes the tensors out of nested arguments and results, and puts others in their places."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from numbers import Number
from typing import Any, NamedTuple

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.size import Size
from gotensor.nn import Parameter
from gotensor.utils import _pytree
from gotensor.utils._pytree._containers import DATACLASS, MAPPING, SEQUENCE

_MAPPINGS = (dict, OrderedDict)


def containers(value: Any) -> _pytree.NodeDef | None:
    """The containers that can be made again from their classes and items alone."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return DATACLASS
    if kind in _MAPPINGS:
        return MAPPING
    is_sequence = kind is list or (kind is not Size and isinstance(value, tuple))
    return SEQUENCE if is_sequence else None


class Constant(NamedTuple):
    """Any other value. Its spelling tells 1 from 1.0 and True, and 0.0 from -0.0."""

    value: Any
    spelling: str


class Subclass(NamedTuple):
    """A tensor of a class that the results of its operators inherit."""

    kind: type


Outline = tuple[_pytree.TreeSpec, tuple[Constant | Subclass | None, ...]]
ONE_TENSOR: Outline = _pytree.TreeSpec(), (None,)


def outline(value: Any, tensors: list[Tensor], check: Callable[[Any], None]) -> Outline:
    """Returns value's tree and leaves, with None or a `Subclass` for each tensor.

    The tensors join the list, and `check` sees each constant.
    """

    def describe(leaf: Any) -> Constant | Subclass | None:
        if not isinstance(leaf, Tensor):
            check(leaf)
            return Constant(leaf, repr(leaf) if isinstance(leaf, Number) else "")
        tensors.append(leaf)
        is_plain = type(leaf) is Tensor or isinstance(leaf, Parameter)
        return None if is_plain else Subclass(type(leaf))

    leaves: list[Any] = []
    return _pytree.flatten(value, containers, leaves), tuple(map(describe, leaves))


def fill(shape: Any, tensors: Iterator[Tensor]) -> Any:
    """Undoes `outline`, with the next tensors."""

    def restore(leaf: Constant | Subclass | None) -> Any:
        if isinstance(leaf, Constant):
            return leaf.value
        tensor = next(tensors)
        return (
            tensor if leaf is None or type(tensor) is leaf.kind else tensor.as_subclass(leaf.kind)
        )

    spec, leaves = shape
    return _pytree.unflatten(spec, map(restore, leaves))


def check_argument(value: Any) -> None:
    """An argument that is no tensor is part of the signature, so it has to be hashable."""
    if not isinstance(value, Hashable):
        raise TypeError(
            f"a traced function takes tensors, containers of them and hashable values, "
            f"got {type(value).__name__}"
        )


_PLAIN = (type(None), Number, str, bytes, Size, _C.dtype, _C.device)


def check_result(value: Any) -> None:
    """Each call returns the same object for a result that is no tensor, so it may hide none."""
    if not isinstance(value, _PLAIN):
        raise TypeError(
            f"a traced function returns tensors, containers of them and plain values, "
            f"got {type(value).__name__}"
        )
