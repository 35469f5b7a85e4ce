"""Symbolic tracing: a module's forward as a graph of calls, which programs can edit and run."""

from gotensor._loading import lazy as _lazy
from gotensor.fx._symbolic_trace import Tracer, symbolic_trace, wrap
from gotensor.fx.graph import Graph
from gotensor.fx.graph_module import GraphModule
from gotensor.fx.interpreter import Interpreter
from gotensor.fx.node import Node, map_arg
from gotensor.fx.proxy import Proxy

__all__ = [
    "Graph",
    "GraphModule",
    "Interpreter",
    "Node",
    "Proxy",
    "Tracer",
    "map_arg",
    "symbolic_trace",
    "wrap",
]
__getattr__ = _lazy.getter(__name__)
