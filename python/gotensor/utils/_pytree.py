"""Nested containers as trees: takes their leaves out, and puts others in their places.

The `tree_` functions are PyTorch's, which open only the classes that are registered. gotensor's own
code also opens subclasses and dataclasses, by passing other `Rules`.
"""

from __future__ import annotations

import dataclasses
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from gotensor._C import Tensor

__all__ = [
    "TreeSpec",
    "register_pytree_node",
    "tree_flatten",
    "tree_iter",
    "tree_leaves",
    "tree_map",
    "tree_map_only",
    "tree_unflatten",
]


class Node(NamedTuple):
    """How a container gives its children and a context, and is made again from those."""

    flatten: Callable[[Any], tuple[Iterable[Any], Any]]
    unflatten: Callable[[list[Any], Any], Any]


# Gives the node for a value that is a container, and None for a leaf.
Rules = Callable[[Any], Node | None]
_IsLeaf = Callable[[Any], bool] | None


class TreeSpec(NamedTuple):
    """A tree without its leaves. The node of a leaf is None."""

    node: Node | None = None
    context: Any = None
    children: tuple[TreeSpec, ...] = ()

    @property
    def num_leaves(self) -> int:
        return 1 if self.node is None else sum(child.num_leaves for child in self.children)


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


SEQUENCE = Node(lambda x: (x, type(x)), lambda items, cls: getattr(cls, "_make", cls)(items))
MAPPING = Node(lambda x: (x.values(), (type(x), tuple(x))), _mapping_from)
DATACLASS = Node(_fields_of, lambda values, of: of[0](**dict(zip(of[1], values, strict=True))))

SUPPORTED_NODES: dict[type, Node] = {
    list: SEQUENCE,
    tuple: SEQUENCE,
    dict: MAPPING,
    OrderedDict: MAPPING,
    deque: Node(lambda x: (x, x.maxlen), deque),
    defaultdict: Node(
        lambda x: (x.values(), (x.default_factory, tuple(x))),
        lambda values, of: defaultdict(of[0], zip(of[1], values, strict=True)),
    ),
}


def _registered(value: Any) -> Node | None:
    is_named_tuple = isinstance(value, tuple) and hasattr(value, "_fields")
    return SUPPORTED_NODES.get(type(value), SEQUENCE if is_named_tuple else None)


def builtin_containers(value: Any) -> Node | None:
    """Lists, tuples and dicts, with their subclasses."""
    if isinstance(value, dict):
        return MAPPING
    return SEQUENCE if isinstance(value, list | tuple) else None


def all_containers(value: Any) -> Node | None:
    """Those, other mappings, and dataclasses."""
    if isinstance(value, Mapping):
        return MAPPING
    return DATACLASS if dataclasses.is_dataclass(type(value)) else builtin_containers(value)


def flatten(tree: Any, rules: Rules, leaves: list[Any]) -> TreeSpec:
    """Appends a tree's leaves to a list."""
    if (node := rules(tree)) is None:
        leaves.append(tree)
        return TreeSpec()
    children, context = node.flatten(tree)
    return TreeSpec(node, context, tuple([flatten(child, rules, leaves) for child in children]))


def unflatten(spec: TreeSpec, leaves: Iterator[Any]) -> Any:
    """Undoes `flatten`, with the next leaves."""
    if spec.node is None:
        return next(leaves)
    return spec.node.unflatten([unflatten(child, leaves) for child in spec.children], spec.context)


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


def register_pytree_node(
    cls: type,
    flatten_fn: Callable[[Any], tuple[Iterable[Any], Any]],
    unflatten_fn: Callable[[list[Any], Any], Any],
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: object = None,
    from_dumpable_context: object = None,
    flatten_with_keys_fn: object = None,
) -> None:
    """Make a class a container. The keyword arguments serve exports, which gotensor lacks."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls.__name__} is a pytree node already")
    SUPPORTED_NODES[cls] = Node(flatten_fn, unflatten_fn)


def tree_flatten(tree: Any, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """A tree's leaves, and the rest of it."""
    leaves: list[Any] = []
    spec = flatten(tree, lambda x: None if is_leaf and is_leaf(x) else _registered(x), leaves)
    return leaves, spec


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> Any:
    """The tree of a spec, with these leaves."""
    leaves = list(leaves)
    if len(leaves) != treespec.num_leaves:
        raise ValueError(f"the tree has {treespec.num_leaves} leaves, got {len(leaves)}")
    return unflatten(treespec, iter(leaves))


def tree_leaves(tree: Any, is_leaf: _IsLeaf = None) -> list[Any]:
    """A tree's leaves."""
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: Any, is_leaf: _IsLeaf = None) -> Iterator[Any]:
    """An iterator over a tree's leaves."""
    return iter(tree_leaves(tree, is_leaf))


def _parts_at_leaves(spec: TreeSpec, tree: Any) -> list[Any]:
    """What another tree has where the spec has leaves."""
    if spec.node is None:
        return [tree]
    if spec.node is MAPPING and _registered(tree) is MAPPING and set(tree) == set(spec.context[1]):
        children, context = [tree[key] for key in spec.context[1]], spec.context
    elif _registered(tree) is spec.node:
        items, context = spec.node.flatten(tree)
        children = list(items)
    else:
        raise ValueError(f"the trees differ: a {type(tree).__name__} stands for another container")
    if context != spec.context or len(children) != len(spec.children):
        raise ValueError(f"the trees differ in the class, keys or size of a {type(tree).__name__}")
    return [part for parts in map(_parts_at_leaves, spec.children, children) for part in parts]


def tree_map(func: Callable[..., Any], tree: Any, *rests: Any, is_leaf: _IsLeaf = None) -> Any:
    """A tree of `func`'s results for each leaf, with what the other trees have in its place."""
    leaves, spec = tree_flatten(tree, is_leaf)
    others = [_parts_at_leaves(spec, rest) for rest in rests]
    return unflatten(spec, map(func, leaves, *others))


def tree_map_only(
    type_or_types_or_pred: Any, /, func: Callable[[Any], Any], tree: Any, is_leaf: _IsLeaf = None
) -> Any:
    """`tree_map` for the leaves of some classes, or that a function accepts. The others stay."""
    test = type_or_types_or_pred
    is_predicate = callable(test) and not isinstance(test, type)

    def change(leaf: Any) -> Any:
        return func(leaf) if (test(leaf) if is_predicate else isinstance(leaf, test)) else leaf

    return tree_map(change, tree, is_leaf=is_leaf)
