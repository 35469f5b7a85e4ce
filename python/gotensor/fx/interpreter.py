"""Runs a graph, a node at a time."""

from functools import reduce
from typing import Any

from gotensor.fx.graph import Graph
from gotensor.fx.node import Node, map_arg

__all__ = ["Interpreter"]

_Args = tuple[Any, ...]
_Keywords = dict[str, Any]


class Interpreter:
    """Calls the method that each node's `op` names. Override those, or `run_node`, to step in."""

    def __init__(
        self, module: Any, garbage_collect_values: bool = True, graph: Graph | None = None
    ) -> None:
        self.module, self.graph = module, graph or module.graph
        self.garbage_collect_values = garbage_collect_values
        self.env: dict[Node, Any] = {}

    def run(self, *args: Any, initial_env: dict[Node, Any] | None = None) -> Any:
        """The graph's output. Nodes that `initial_env` has values for are skipped."""
        self.env, self.args_iter = dict(initial_env or {}), iter(args)
        nodes = list(self.graph.nodes)
        last_users = {used: node for node in nodes for used in node.all_input_nodes}
        for node in nodes:
            if node not in self.env:
                self.env[node] = self.run_node(node)
            if node.op == "output":
                return self.env[node]
            for used in node.all_input_nodes if self.garbage_collect_values else ():
                if last_users[used] is node:
                    del self.env[used]
        return None

    def run_node(self, n: Node) -> Any:
        """One node's value."""
        return getattr(self, n.op)(n.target, *self.fetch_args_kwargs_from_env(n))

    def fetch_args_kwargs_from_env(self, n: Node) -> tuple[_Args, _Keywords]:
        """A node's arguments, with values in place of nodes."""
        return map_arg((n.args, n.kwargs), self.env.__getitem__)

    def fetch_attr(self, target: str) -> Any:
        """The module's attribute at a dotted path."""
        return reduce(getattr, target.split("."), self.module)

    def placeholder(self, target: str, args: _Args, kwargs: _Keywords) -> Any:
        """The next input, or else its default."""
        if target.startswith("*"):
            return {} if target.startswith("**") else tuple(self.args_iter)
        try:
            return next(self.args_iter, *args)
        except StopIteration:
            raise RuntimeError(f"the input {target!r} wasn't given") from None

    def get_attr(self, target: str, args: _Args, kwargs: _Keywords) -> Any:
        """Read an attribute of the module."""
        return self.fetch_attr(target)

    def call_function(self, target: Any, args: _Args, kwargs: _Keywords) -> Any:
        """Call a function."""
        return target(*args, **kwargs)

    def call_method(self, target: str, args: _Args, kwargs: _Keywords) -> Any:
        """Call a method of the first argument."""
        return getattr(args[0], target)(*args[1:], **kwargs)

    def call_module(self, target: str, args: _Args, kwargs: _Keywords) -> Any:
        """Call a submodule."""
        return self.fetch_attr(target)(*args, **kwargs)

    def output(self, target: str, args: _Args, kwargs: _Keywords) -> Any:
        """The result."""
        return args[0]
