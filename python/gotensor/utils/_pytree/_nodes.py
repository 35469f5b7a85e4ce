"""The classes that count as containers, and the keys that lead to their children."""

import dataclasses
from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable
from typing import Any

from gotensor._tensor.size import Size
from gotensor.return_types import _Results
from gotensor.utils._pytree._spec import SUPPORTED_NODES, NodeDef, _get_node_type

_Flatten = Callable[[Any], tuple[Iterable[Any], Any]]
_Keyed = tuple[list[tuple[Any, Any]], Any]


@dataclasses.dataclass(frozen=True)
class SequenceKey:
    idx: int

    def __str__(self) -> str:
        return f"[{self.idx}]"

    def get(self, sequence: Any) -> Any:
        return sequence[self.idx]


@dataclasses.dataclass(frozen=True)
class MappingKey:
    key: Any

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Any) -> Any:
        return mapping[self.key]


@dataclasses.dataclass(frozen=True)
class GetAttrKey:
    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, obj: Any) -> Any:
        return getattr(obj, self.name)


def register_pytree_node(
    cls: Any,
    flatten_fn: _Flatten,
    unflatten_fn: Callable[[list[Any], Any], Any],
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: object = None,
    from_dumpable_context: object = None,
    flatten_with_keys_fn: Callable[[Any], _Keyed] | None = None,
) -> None:
    """Make a class a container. The three other keywords serve exports, which gotensor lacks."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls.__name__} is a pytree node already")
    SUPPORTED_NODES[cls] = NodeDef(flatten_fn, unflatten_fn, flatten_with_keys_fn)


def _deregister_pytree_node(cls: type) -> None:
    del SUPPORTED_NODES[cls]


def _register(
    cls: Any, flatten: _Flatten, unflatten: Callable[..., Any], keys: Callable[[Any], Iterable[Any]]
) -> None:
    def flatten_with_keys(tree: Any) -> _Keyed:
        children, context = flatten(tree)
        return list(zip(keys(tree), children, strict=True)), context

    register_pytree_node(cls, flatten, unflatten, flatten_with_keys_fn=flatten_with_keys)


def register_dataclass(
    cls: Any,
    *,
    field_names: list[str] | None = None,
    drop_field_names: list[str] | None = None,
    serialized_type_name: str | None = None,
) -> None:
    """Make a dataclass a container of its fields. Those that are None are no children."""
    dropped = drop_field_names or []
    names = field_names or [f.name for f in dataclasses.fields(cls) if f.init]

    def given(value: Any) -> list[str]:
        return [n for n in names if n not in dropped and getattr(value, n) is not None]

    _register(
        cls,
        lambda value: ([getattr(value, name) for name in given(value)], given(value)),
        lambda values, keys: cls(
            **dict.fromkeys([*names, *dropped]) | _dict_unflatten(values, keys)
        ),
        lambda value: map(GetAttrKey, given(value)),
    )


def _dict_flatten(d: dict[Any, Any]) -> tuple[list[Any], list[Any]]:
    return list(d.values()), list(d.keys())


def _dict_unflatten(values: Iterable[Any], context: list[Any]) -> dict[Any, Any]:
    return dict(zip(context, values, strict=True))


def _dict_flatten_with_keys(d: dict[Any, Any]) -> _Keyed:
    return [(MappingKey(key), value) for key, value in d.items()], list(d.keys())


def _positions(sequence: Any) -> Iterable[SequenceKey]:
    return map(SequenceKey, range(len(sequence)))


def _register_sequence(cls: Any) -> None:
    _register(cls, lambda x: (list(x), None), lambda items, _: cls(items), _positions)


_register_sequence(list)
_register_sequence(tuple)
_register(Size, lambda x: (list(x), None), lambda items, _: tuple(items), _positions)
_register(deque, lambda x: (list(x), x.maxlen), deque, _positions)
_register(
    namedtuple,
    lambda x: (list(x), type(x)),
    lambda items, cls: cls(*items),
    lambda x: map(GetAttrKey, x._fields),
)
_register(dict, _dict_flatten, _dict_unflatten, lambda x: map(MappingKey, x))
_register(
    OrderedDict,
    _dict_flatten,
    lambda values, keys: OrderedDict(_dict_unflatten(values, keys)),
    lambda x: map(MappingKey, x),
)
_register(
    defaultdict,
    lambda x: (list(x.values()), [x.default_factory, list(x)]),
    lambda values, of: defaultdict(of[0], _dict_unflatten(values, of[1])),
    lambda x: map(MappingKey, x),
)


def registered_kind(value: Any) -> Any:
    """The rules of the `tree_` functions."""
    kind = _get_node_type(value)
    # The classes of operators' results are made on first use.
    if kind not in SUPPORTED_NODES and isinstance(value, _Results):
        _register_sequence(kind)
    return kind if kind in SUPPORTED_NODES else None
