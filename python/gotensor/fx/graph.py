"""A list of nodes in the order in which they run."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from gotensor._internals import _assert
from gotensor.fx.node import Node, Target, map_aggregate, map_arg

__all__ = ["Graph", "PythonCode"]

_OPS = ("placeholder", "get_attr", "call_function", "call_method", "call_module", "output")
# Programs find nodes by name, so these get a number as they do in PyTorch.
_RESERVED = frozenset([*keyword.kwlist, *vars(builtins), "device", "inf", "nan", "torch"])


@dataclass
class PythonCode:
    """A graph in the form of a Python function. It is for reading, and is never run."""

    src: str


@dataclass
class _Earlier:
    """Stands for a node in a copied or pickled graph, whose ring would recurse too deeply."""

    position: int


class _Nodes:
    """A graph's nodes. They may be added and erased during a walk."""

    def __init__(self, root: Node) -> None:
        self._root = root

    def _walk(self, direction: str) -> Iterator[Node]:
        node = self._root
        while (node := getattr(node, direction)) is not self._root:
            if not node._erased:
                yield node

    def __iter__(self) -> Iterator[Node]:
        return self._walk("next")

    def __reversed__(self) -> Iterator[Node]:
        return self._walk("prev")

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _name_of(target: Target) -> str:
    return target if isinstance(target, str) else getattr(target, "__name__", type(target).__name__)


def _statement(node: Node, root: str) -> str:
    if node.op == "output":
        return f"return {node.args[0]!r}"
    if node.op == "get_attr":
        return f"{node} = {root}.{node.target}"
    arguments = [*map(repr, node.args), *(f"{key}={item!r}" for key, item in node.kwargs.items())]
    owner = root + "." if node.op == "call_module" else ""
    if node.op == "call_method":
        owner = arguments.pop(0) + "."
    return f"{node} = {owner}{_name_of(node.target)}({', '.join(arguments)})"


class Graph:
    """Nodes in order. New ones go at the end, or where `inserting_after` or `_before` says."""

    def __init__(self, owning_module: Any = None, tracer_cls: type | None = None) -> None:
        self.owning_module, self._tracer_cls = owning_module, tracer_cls
        self._root = Node(self, "", "root", "", (), {})
        self._insert = self._root.prepend
        self._names: set[str] = set()
        self._last_numbers: dict[str, int] = {}

    @property
    def nodes(self) -> _Nodes:
        """The nodes, in order."""
        return _Nodes(self._root)

    def find_nodes(self, *, op: str, target: Target | None = None, sort: bool = True) -> list[Node]:
        """The nodes of one kind, and with one target if that is given."""
        return [n for n in self.nodes if n.op == op and (target is None or n.target == target)]

    def _fresh_name(self, wanted: str) -> str:
        name = re.sub("^(?=[0-9])", "_", re.sub("[^0-9a-zA-Z_]+", "_", wanted)) or "_unnamed"
        base = re.sub("(?<=.)_[0-9]+$", "", name)
        number = int(name[len(base) + 1 :] or self._last_numbers.get(base, 0))
        while name in self._names or name in _RESERVED:
            number += 1
            name = f"{base}_{number}"
        self._names.add(name)
        self._last_numbers[base] = number
        return name

    def create_node(
        self,
        op: str,
        target: Target,
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Add a node. It gets the name that is asked for, with a number if that is taken."""
        if op not in _OPS:
            raise ValueError(f"expected one of {_OPS}, got {op=}")
        if name is None:
            name = re.sub("^__(.+)__$", r"\1", _name_of(target))
            name = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
        node = Node(self, self._fresh_name(name), op, target, args or (), kwargs or {}, type_expr)
        self._insert(node)
        return node

    def placeholder(
        self, name: str, type_expr: Any = None, default_value: Any = Parameter.empty
    ) -> Node:
        """Add an input."""
        default = () if default_value is Parameter.empty else (default_value,)
        return self.create_node("placeholder", name, default, type_expr=type_expr)

    def get_attr(self, qualified_name: str, type_expr: Any = None) -> Node:
        """Add a read of the module's attribute, such as "linear.weight"."""
        return self.create_node("get_attr", qualified_name, type_expr=type_expr)

    def call_function(
        self,
        the_function: Target,
        args: Any = None,
        kwargs: Any = None,
        type_expr: Any = None,
        name: str | None = None,
    ) -> Node:
        """Add a call of a function."""
        return self.create_node("call_function", the_function, args, kwargs, name, type_expr)

    def call_method(
        self, method_name: str, args: Any = None, kwargs: Any = None, type_expr: Any = None
    ) -> Node:
        """Add a call of a method of the first argument."""
        return self.create_node("call_method", method_name, args, kwargs, None, type_expr)

    def call_module(
        self, module_name: str, args: Any = None, kwargs: Any = None, type_expr: Any = None
    ) -> Node:
        """Add a call of a submodule."""
        return self.create_node("call_module", module_name, args, kwargs, None, type_expr)

    def output(self, result: Any, type_expr: Any = None) -> Node:
        """Add the return."""
        return self.create_node("output", "output", (result,), type_expr=type_expr)

    def node_copy(self, node: Node, arg_transform: Callable[[Node], Any] = lambda x: x) -> Node:
        """Add a copy of another graph's node, given what its inputs are in this one."""
        args, kwargs = map_arg((node.args, node.kwargs), arg_transform)
        copy = self.create_node(node.op, node.target, args, kwargs, node.name, node.type)
        copy.meta = dict(node.meta)
        return copy

    def _inserting(self, insert: Any) -> ExitStack:
        undo = ExitStack()
        undo.callback(setattr, self, "_insert", self._insert)
        self._insert = insert
        return undo

    def inserting_before(self, n: Node | None = None) -> ExitStack:
        """Put new nodes before n, or else first: from now on, or within a `with` block."""
        return self._inserting(n.prepend if n else self._root.append)

    def inserting_after(self, n: Node | None = None) -> ExitStack:
        """Put each new node straight after n, or else last: from now on, or in a `with` block."""
        return self._inserting(n.append if n else self._root.prepend)

    def erase_node(self, to_erase: Node) -> None:
        """Remove a node that nothing uses."""
        if to_erase.users:
            raise RuntimeError(f"{to_erase} can't be erased, since {[*to_erase.users]} use it")
        if not to_erase._erased:
            to_erase._unlink()
            to_erase._erased = True
            to_erase._set_arguments((), {})

    def eliminate_dead_code(self, is_impure_node: Callable[[Node], bool] | None = None) -> bool:
        """Erase the calls whose results aren't used, even in-place ones. Says if there were any."""
        count = len(self.nodes)
        for node in reversed(self.nodes):
            needed = node.op in ("placeholder", "output") or node.target is _assert
            if not node.users and not (is_impure_node(node) if is_impure_node else needed):
                self.erase_node(node)
        return len(self.nodes) < count

    def lint(self) -> None:
        """Raise unless each node comes after its inputs."""
        earlier: set[Node] = set()
        for node in self.nodes:
            if late := [each for each in node.all_input_nodes if each not in earlier]:
                raise RuntimeError(f"{node} uses {late}, which the graph hasn't defined by then")
            earlier.add(node)

    def python_code(self, root_module: str, **style: Any) -> PythonCode:
        """The graph as text, in which the module has the given name. It has one style."""
        inputs = [root_module, *map(repr, self.find_nodes(op="placeholder"))]
        body = [_statement(node, root_module) for node in self.nodes if node.op != "placeholder"]
        return PythonCode("\n    ".join([f"def forward({', '.join(inputs)}):", *body]) + "\n")

    def __str__(self) -> str:
        return self.python_code("self").src

    def print_tabular(self) -> None:
        """Print a row for each node."""
        rows = [("opcode", "name", "target", "args", "kwargs")]
        rows += [(n.op, n.name, _name_of(n.target), str(n.args), str(n.kwargs)) for n in self.nodes]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())

    def __getstate__(self) -> tuple[Any, ...]:
        places = {node: _Earlier(position) for position, node in enumerate(self.nodes)}
        return tuple(
            (n.op, n.target, map_arg((n.args, n.kwargs), places.get), n.name, n.meta)
            for n in places
        ), self._names

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Graph.__init__(self)
        made: list[Node] = []
        for op, target, arguments, name, meta in state[0]:
            args, kwargs = map_aggregate(
                arguments, lambda item: made[item.position] if type(item) is _Earlier else item
            )
            made.append(self.create_node(op, target, args, kwargs, name))
            made[-1].meta = meta
        self._names |= state[1]
