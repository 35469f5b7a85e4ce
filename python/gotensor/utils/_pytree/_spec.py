"""A tree's shape, and the one walk that takes a tree apart and puts it together."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple


class NodeDef(NamedTuple):
    """How a container gives its children and a context, and is made again from those."""

    flatten_fn: Callable[[Any], tuple[Iterable[Any], Any]]
    unflatten_fn: Callable[[list[Any], Any], Any]
    flatten_with_keys_fn: Callable[[Any], tuple[list[tuple[Any, Any]], Any]] | None = None


SUPPORTED_NODES: dict[Any, NodeDef] = {}

# Gives a container's kind, and None for a leaf. A kind is a registered class, or else a NodeDef.
Rules = Callable[[Any], Any]


_DICTS = (dict, OrderedDict, defaultdict)


def _get_node_type(tree: Any) -> Any:
    """The key in SUPPORTED_NODES that a value would have. All named tuples share one."""
    if type(tree) is TreeSpec:  # It is a named tuple here, but a leaf as in PyTorch.
        return TreeSpec
    is_named_tuple = isinstance(tree, tuple) and hasattr(type(tree), "_fields")
    return namedtuple if is_named_tuple and type(tree) not in SUPPORTED_NODES else type(tree)


def node_of(kind: Any) -> NodeDef:
    return kind if type(kind) is NodeDef else SUPPORTED_NODES[kind]


class TreeSpec(NamedTuple):
    """A tree without its leaves. The type of a leaf is None."""

    type: Any = None
    context: Any = None
    children_specs: Sequence[TreeSpec] = ()

    @property
    def num_leaves(self) -> int:
        return 1 if self.is_leaf() else sum(child.num_leaves for child in self.children_specs)

    @property
    def num_nodes(self) -> int:
        return 1 + sum(child.num_nodes for child in self.children_specs)

    @property
    def num_children(self) -> int:
        return len(self.children_specs)

    def is_leaf(self) -> bool:
        return self.type is None

    def children(self) -> list[TreeSpec]:
        return list(self.children_specs)

    def child(self, index: int) -> TreeSpec:
        return self.children_specs[index]

    def unflatten(self, leaves: Iterable[Any]) -> Any:
        """The tree of this shape with these leaves."""
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"the tree has {self.num_leaves} leaves, got {len(leaves)}")
        return unflatten(self, iter(leaves))

    def flatten_up_to(self, tree: Any) -> list[Any]:
        """What a tree has where this one has leaves. Dicts match whatever their keys' order."""
        if self.is_leaf():
            return [tree]
        pairs = zip(self.children_specs, self._children_in(tree), strict=True)
        return [part for spec, child in pairs for part in spec.flatten_up_to(child)]

    def _children_in(self, tree: Any) -> list[Any]:
        kind = _get_node_type(tree)
        if self.type in _DICTS and kind in _DICTS:
            keys = self.context[1] if self.type is defaultdict else self.context
            if tree.keys() == set(keys):
                return [tree[key] for key in keys]
        elif kind is self.type:
            items, context = node_of(kind).flatten_fn(tree)
            children = list(items)
            if len(children) == self.num_children and (kind is deque or context == self.context):
                return children
        raise ValueError(f"the trees differ in the class, keys or size of a {type(tree).__name__}")


def flatten(tree: Any, rules: Rules, leaves: list[Any]) -> TreeSpec:
    """Appends a tree's leaves to a list."""
    if (kind := rules(tree)) is None:
        leaves.append(tree)
        return TreeSpec()
    children, context = node_of(kind).flatten_fn(tree)
    return TreeSpec(kind, context, tuple([flatten(child, rules, leaves) for child in children]))


def unflatten(spec: TreeSpec, leaves: Iterator[Any]) -> Any:
    """Undoes `flatten`, with the next leaves."""
    if spec.type is None:
        return next(leaves)
    children = [unflatten(child, leaves) for child in spec.children_specs]
    return node_of(spec.type).unflatten_fn(children, spec.context)
