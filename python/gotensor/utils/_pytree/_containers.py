"""How gotensor's own code looks for tensors: it opens subclasses and dataclasses too."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from gotensor._C import Tensor
from gotensor.utils._pytree._spec import NodeDef, flatten, unflatten


def _mapping_from(values: list[Any], context: tuple[Any, tuple[Any, ...]]) -> Any:
    cls, keys = context
    entries = dict(zip(keys, values, strict=True))
    try:
        return cls(entries)
    except TypeError:  # A subclass may take other arguments.
        return entries


def _fields_of(value: Any) -> tuple[list[Any], tuple[type, tuple[str, ...]]]:
    names = tuple(field.name for field in dataclasses.fields(value))
    return [getattr(value, name, None) for name in names], (type(value), names)


SEQUENCE = NodeDef(lambda x: (x, type(x)), lambda items, cls: getattr(cls, "_make", cls)(items))
MAPPING = NodeDef(lambda x: (x.values(), (type(x), tuple(x))), _mapping_from)
DATACLASS = NodeDef(_fields_of, lambda values, of: of[0](**dict(zip(of[1], values, strict=True))))


def builtin_containers(value: Any) -> NodeDef | None:
    """Lists, tuples and dicts, with their subclasses."""
    if isinstance(value, dict):
        return MAPPING
    return SEQUENCE if isinstance(value, list | tuple) else None


def all_containers(value: Any) -> NodeDef | None:
    """Those, other mappings, and dataclasses."""
    if isinstance(value, Mapping):
        return MAPPING
    return DATACLASS if dataclasses.is_dataclass(type(value)) else builtin_containers(value)


def tensors_in(tree: Any) -> list[Tensor]:
    """The tensors in containers of any kind."""
    leaves: list[Any] = []
    flatten(tree, all_containers, leaves)
    return [leaf for leaf in leaves if isinstance(leaf, Tensor)]


def map_tensors(change: Callable[[Tensor], Any], tree: Any) -> Any:
    """A copy of nested lists, tuples and dicts, with each tensor changed."""
    leaves: list[Any] = []
    spec = flatten(tree, builtin_containers, leaves)
    return unflatten(spec, (change(x) if isinstance(x, Tensor) else x for x in leaves))
