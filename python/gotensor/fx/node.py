"""One step of a graph, and the walks over its arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

__all__ = ["Argument", "Node", "Target", "map_aggregate", "map_arg"]

Target = Callable[..., Any] | str
Argument = Any


def map_aggregate(a: Any, fn: Callable[[Any], Any]) -> Any:
    """A copy of nested tuples, lists, dicts and slices, with fn applied to all else in them."""
    if isinstance(a, tuple):
        items = [map_aggregate(item, fn) for item in a]
        return type(a)(*items) if hasattr(a, "_fields") else tuple(items)
    if isinstance(a, list):
        return [map_aggregate(item, fn) for item in a]
    if isinstance(a, dict):
        return {key: map_aggregate(item, fn) for key, item in a.items()}
    if isinstance(a, slice):
        return slice(*map_aggregate((a.start, a.stop, a.step), fn))
    return fn(a)


def map_arg(a: Any, fn: Callable[[Node], Any]) -> Any:
    """`map_aggregate` for the nodes alone."""
    return map_aggregate(a, lambda item: fn(item) if isinstance(item, Node) else item)


class Node:
    """An input, an attribute, a call or the output, as `op` says. Make one through its graph."""

    def __init__(
        self,
        graph: Any,
        name: str,
        op: str,
        target: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        return_type: Any = None,
    ) -> None:
        self.graph, self.name, self.op, self.target = graph, name, op, target
        self.type = return_type
        self.meta: dict[str, Any] = {}
        # These two are ordered sets.
        self.users: dict[Node, None] = {}
        self._input_nodes: dict[Node, None] = {}
        # The graph's nodes form a ring with its root.
        self.prev = self.next = self
        self._erased = False
        self._set_arguments(args, kwargs)

    def _set_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for node in self._input_nodes:
            del node.users[self]
        self._input_nodes = {}

        def use(node: Node) -> Node:
            self._input_nodes[node] = node.users[self] = None
            return node

        self._args, self._kwargs = map_arg((tuple(args), kwargs), use)

    @property
    def args(self) -> tuple[Any, ...]:
        """The positional arguments. Assign new ones, so that `users` stays true."""
        return self._args

    @args.setter
    def args(self, args: tuple[Any, ...]) -> None:
        self._set_arguments(args, self._kwargs)

    @property
    def kwargs(self) -> dict[str, Any]:
        """A copy of the keyword arguments."""
        return dict(self._kwargs)

    @kwargs.setter
    def kwargs(self, kwargs: dict[str, Any]) -> None:
        self._set_arguments(self._args, kwargs)

    @property
    def all_input_nodes(self) -> list[Node]:
        """The nodes among the arguments."""
        return list(self._input_nodes)

    def update_arg(self, idx: int, arg: Argument) -> None:
        """Replace one positional argument."""
        args = list(self.args)
        args[idx] = arg
        self.args = tuple(args)

    def update_kwarg(self, key: str, arg: Argument) -> None:
        """Set one keyword argument."""
        self.kwargs |= {key: arg}

    def _unlink(self) -> None:
        self.prev.next, self.next.prev = self.next, self.prev

    def prepend(self, x: Node) -> None:
        """Move a node to just before this one."""
        if x is not self:
            x._unlink()
            x.prev, x.next = self.prev, self
            self.prev.next = self.prev = x

    def append(self, x: Node) -> None:
        """Move a node to just after this one."""
        self.next.prepend(x)

    def replace_input_with(self, old_input: Node, new_input: Node) -> None:
        """Use another node wherever the arguments have this one."""
        arguments = self._args, self._kwargs
        self._set_arguments(*map_arg(arguments, lambda n: new_input if n is old_input else n))

    def replace_all_uses_with(
        self,
        replace_with: Node,
        delete_user_cb: Callable[[Node], bool] | None = None,
        *,
        propagate_meta: bool = False,
    ) -> list[Node]:
        """Have the users, or those that the callback picks, use another node. Returns them."""
        if propagate_meta:
            replace_with.meta |= self.meta
        changed = list(filter(delete_user_cb, self.users))
        for user in changed:
            user.replace_input_with(self, replace_with)
        return changed

    def __repr__(self) -> str:
        return self.name
