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

MAPPINGS = (dict, OrderedDict)


class Container(NamedTuple):
    """The outline of a list, a tuple, a dict or a dataclass. Keys are None for a sequence."""

    kind: type
    keys: tuple[Any, ...] | None
    items: tuple[Hashable, ...]


class Constant(NamedTuple):
    """Any other value. Its spelling tells 1 from 1.0 and True, and 0.0 from -0.0."""

    value: Any
    spelling: str


class Subclass(NamedTuple):
    """A tensor of a class that the results of its operators inherit."""

    kind: type


def outline(value: Any, tensors: list[Tensor], check: Callable[[Any], None]) -> Any:
    """Returns value with None or a `Subclass` for each tensor, which joins the list.

    `check` sees each constant.
    """
    if isinstance(value, Tensor):
        tensors.append(value)
        is_plain = type(value) is Tensor or isinstance(value, Parameter)
        return None if is_plain else Subclass(type(value))
    kind, keys = type(value), None
    if dataclasses.is_dataclass(kind):
        keys = tuple(field.name for field in dataclasses.fields(kind))
        value = [getattr(value, key) for key in keys]
    elif kind in MAPPINGS:
        keys, value = tuple(value), value.values()
    elif kind is not list and (kind is Size or not isinstance(value, tuple)):
        check(value)
        return Constant(value, repr(value) if isinstance(value, Number) else "")
    return Container(kind, keys, tuple(outline(item, tensors, check) for item in value))


def fill(shape: Any, tensors: Iterator[Tensor]) -> Any:
    """Undoes `outline`, with the next tensors."""
    if shape is None:
        return next(tensors)
    if isinstance(shape, Subclass):
        tensor = next(tensors)
        return tensor if type(tensor) is shape.kind else tensor.as_subclass(shape.kind)
    if isinstance(shape, Constant):
        return shape.value
    items = [fill(item, tensors) for item in shape.items]
    if shape.keys is None:
        return getattr(shape.kind, "_make", shape.kind)(items)
    fields = dict(zip(shape.keys, items, strict=True))
    return shape.kind(fields) if shape.kind in MAPPINGS else shape.kind(**fields)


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
