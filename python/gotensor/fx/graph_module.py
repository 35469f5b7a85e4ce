"""A module whose forward is a graph."""

from inspect import Parameter, Signature
from typing import Any

from gotensor._C import Tensor
from gotensor.fx.graph import Graph, PythonCode
from gotensor.fx.interpreter import Interpreter
from gotensor.fx.node import Node
from gotensor.nn import parameter
from gotensor.nn.modules.module import Module

__all__ = ["GraphModule"]

# Subclasses in libraries copy themselves with the help of these three private names.
_USER_PRESERVED_ATTRIBUTES_KEY = "_user_preserved_attributes"


class _CodeOnlyModule(Module):
    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__()
        vars(self).update(body)


def _copy_attr(source: Any, destination: Module, path: str) -> None:
    *owners, name = path.split(".")
    for owner in owners:
        source = getattr(source, owner)
    _place(getattr(source, name), destination, path)


def _place(value: Any, module: Module, path: str) -> None:
    *owners, name = path.split(".")
    for owner in owners:
        if not hasattr(module, owner):
            module.add_module(owner, Module())
        module = getattr(module, owner)
    if getattr(module, name, None) is value:
        return  # It came with a whole submodule, which the original still shares.
    if isinstance(value, Tensor) and not isinstance(value, parameter.Parameter):
        module.register_buffer(name, value)
    else:
        setattr(module, name, value)


def _signature(inputs: list[Node]) -> Signature:
    parameters = []
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    for node in inputs:
        name = node.target.lstrip("*")
        stars = len(node.target) - len(name)
        own_kind = (kind, Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)[stars]
        parameters.append(Parameter(name, own_kind, default=(*node.args, Parameter.empty)[0]))
        kind = Parameter.KEYWORD_ONLY if stars else kind
    # A traced keyword-only input may lack a default, and yet follow one that has it.
    return Signature(parameters, __validate_parameters__=False)


class GraphModule(Module):
    """Runs a graph as it now stands. It shares what the graph uses of root, a module or a dict."""

    def __init__(
        self, root: Module | dict[str, Any], graph: Graph, class_name: str = "GraphModule"
    ) -> None:
        super().__init__()
        self.training = getattr(root, "training", True)
        self._class_name_ = class_name
        self.meta: dict[str, Any] = {}
        for node in graph.nodes:
            if node.op not in ("get_attr", "call_module"):
                continue
            if isinstance(root, dict):
                _place(root[node.target], self, node.target)
            else:
                _copy_attr(root, self, node.target)
        self.graph = graph

    def _get_name(self) -> str:
        return vars(self).get("_class_name_", type(self).__name__)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        inputs = self.graph.find_nodes(op="placeholder")
        bound = _signature(inputs).bind(*args, **kwargs)
        bound.apply_defaults()
        values = dict(zip(inputs, bound.arguments.values(), strict=True))
        return Interpreter(self).run(initial_env=values)

    @property
    def code(self) -> str:
        """The graph in the form of a Python function."""
        return str(self.graph)

    def recompile(self) -> PythonCode:
        """Check the graph after edits."""
        self.graph.lint()
        return self.graph.python_code("self")

    def add_submodule(self, target: str, m: Module) -> bool:
        """Put a module at a dotted path, with empty modules on the way where there are none."""
        _place(m, self, target)
        return True
