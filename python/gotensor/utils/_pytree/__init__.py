"""Nested containers as trees: takes their leaves out, and puts others in their places.

The `tree_` functions are PyTorch's, which open only the classes that are registered.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce, wraps
from typing import Any

from gotensor.utils._pytree._containers import map_tensors, tensors_in
from gotensor.utils._pytree._nodes import (
    GetAttrKey,
    MappingKey,
    SequenceKey,
    _deregister_pytree_node,
    _dict_flatten,
    _dict_flatten_with_keys,
    _dict_unflatten,
    register_dataclass,
    register_pytree_node,
    registered_kind,
)
from gotensor.utils._pytree._spec import (
    SUPPORTED_NODES,
    NodeDef,
    TreeSpec,
    _get_node_type,
    flatten,
    unflatten,
)

__all__ = [
    "SUPPORTED_NODES", "GetAttrKey", "MappingKey", "NodeDef", "SequenceKey", "TreeSpec",
    "_deregister_pytree_node", "_dict_flatten", "_dict_flatten_with_keys", "_dict_unflatten",
    "_get_node_type", "arg_tree_leaves", "flatten", "key_get", "keystr", "map_only", "map_tensors",
    "register_dataclass", "register_pytree_node", "tensors_in", "tree_all", "tree_all_only",
    "tree_any", "tree_any_only", "tree_flatten", "tree_flatten_with_path", "tree_is_leaf",
    "tree_iter", "tree_leaves", "tree_leaves_with_path", "tree_map", "tree_map_", "tree_map_only",
    "tree_map_only_", "tree_map_with_path", "tree_structure", "tree_unflatten", "unflatten",
]  # fmt: skip

PyTree = Context = Any
KeyPath = tuple[Any, ...]
_IsLeaf = Callable[[Any], bool] | None
_Function = Callable[..., Any]

_register_pytree_node = register_pytree_node


def treespec_leaf() -> TreeSpec:
    """The spec of a tree that is one leaf."""
    return TreeSpec()


LeafSpec = treespec_leaf


def _kind(tree: Any, is_leaf: _IsLeaf) -> Any:
    return None if is_leaf and is_leaf(tree) else registered_kind(tree)


def tree_is_leaf(tree: Any, is_leaf: _IsLeaf = None) -> bool:
    """Whether a value is no container."""
    return _kind(tree, is_leaf) is None


def tree_flatten(tree: Any, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """A tree's leaves, and the rest of it."""
    leaves: list[Any] = []
    return leaves, flatten(tree, partial(_kind, is_leaf=is_leaf), leaves)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> Any:
    """The tree of a spec, with these leaves."""
    if not isinstance(treespec, TreeSpec):
        raise TypeError(f"expected the leaves and then a TreeSpec, got {type(treespec).__name__}")
    return treespec.unflatten(leaves)


def tree_leaves(tree: Any, is_leaf: _IsLeaf = None) -> list[Any]:
    """A tree's leaves."""
    return tree_flatten(tree, is_leaf)[0]


def tree_structure(tree: Any, is_leaf: _IsLeaf = None) -> TreeSpec:
    """A tree without its leaves."""
    return tree_flatten(tree, is_leaf)[1]


def tree_iter(tree: Any, is_leaf: _IsLeaf = None) -> Iterator[Any]:
    """An iterator over a tree's leaves."""
    return iter(tree_leaves(tree, is_leaf))


def arg_tree_leaves(*args: Any, **kwargs: Any) -> list[Any]:
    """The leaves of a call's arguments."""
    return tree_leaves((args, kwargs))


def tree_map(func: _Function, tree: Any, *rests: Any, is_leaf: _IsLeaf = None) -> Any:
    """A tree of `func`'s results for each leaf, with what the other trees have in its place."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))


def tree_map_(func: _Function, tree: Any, *rests: Any, is_leaf: _IsLeaf = None) -> Any:
    """`tree_map` for its effects: returns the tree itself."""
    leaves, spec = tree_flatten(tree, is_leaf)
    for arguments in zip(leaves, *map(spec.flatten_up_to, rests), strict=True):
        func(*arguments)
    return tree


def _selector(test: Any) -> Callable[[Any], bool]:
    is_predicate = callable(test) and not isinstance(test, type)
    return test if is_predicate else lambda leaf: isinstance(leaf, test)


def map_only(type_or_types_or_pred: Any, /) -> Callable[[_Function], _Function]:
    """A decorator: the function acts on leaves of some classes, or that a function accepts."""
    selects = _selector(type_or_types_or_pred)
    return lambda func: wraps(func)(lambda leaf: func(leaf) if selects(leaf) else leaf)


def tree_map_only(test: Any, /, func: _Function, tree: Any, is_leaf: _IsLeaf = None) -> Any:
    """`tree_map` for the leaves that `map_only` selects. The others stay."""
    return tree_map(map_only(test)(func), tree, is_leaf=is_leaf)


def tree_map_only_(test: Any, /, func: _Function, tree: Any, is_leaf: _IsLeaf = None) -> Any:
    """`tree_map_only` for its effects: returns the tree itself."""
    return tree_map_(map_only(test)(func), tree, is_leaf=is_leaf)


def tree_all(pred: _Function, tree: Any, is_leaf: _IsLeaf = None) -> bool:
    """Whether every leaf passes a test."""
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: _Function, tree: Any, is_leaf: _IsLeaf = None) -> bool:
    """Whether some leaf passes a test."""
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_all_only(types: Any, /, pred: _Function, tree: Any, is_leaf: _IsLeaf = None) -> bool:
    """Whether every leaf of some classes passes a test."""
    return all(map(pred, filter(_selector(types), tree_leaves(tree, is_leaf))))


def tree_any_only(types: Any, /, pred: _Function, tree: Any, is_leaf: _IsLeaf = None) -> bool:
    """Whether some leaf of some classes passes a test."""
    return any(map(pred, filter(_selector(types), tree_leaves(tree, is_leaf))))


def _with_paths(tree: Any, path: KeyPath, is_leaf: _IsLeaf) -> Iterator[tuple[KeyPath, Any]]:
    if (kind := _kind(tree, is_leaf)) is None:
        yield path, tree
    elif with_keys := SUPPORTED_NODES[kind].flatten_with_keys_fn:
        for key, child in with_keys(tree)[0]:
            yield from _with_paths(child, (*path, key), is_leaf)
    else:
        raise ValueError(f"{kind.__name__} was registered without a flatten_with_keys_fn")


def tree_leaves_with_path(tree: Any, is_leaf: _IsLeaf = None) -> list[tuple[KeyPath, Any]]:
    """Each leaf, after the keys that lead to it."""
    return list(_with_paths(tree, (), is_leaf))


def tree_flatten_with_path(
    tree: Any, is_leaf: _IsLeaf = None
) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    """`tree_flatten`, with each leaf after the keys that lead to it."""
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)


def tree_map_with_path(func: _Function, tree: Any, *rests: Any, is_leaf: _IsLeaf = None) -> Any:
    """`tree_map`, where `func` first gets the keys that lead to the leaf."""
    paths = (path for path, _ in _with_paths(tree, (), is_leaf))
    return tree_map(lambda *leaves: func(next(paths), *leaves), tree, *rests, is_leaf=is_leaf)


def keystr(kp: KeyPath) -> str:
    """A path as Python spells it, such as "['a'][0].b"."""
    return "".join(map(str, kp))


def key_get(obj: Any, kp: KeyPath) -> Any:
    """What a path leads to."""
    return reduce(lambda tree, key: key.get(tree), kp, obj)
