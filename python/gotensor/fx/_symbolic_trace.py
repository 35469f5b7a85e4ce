"""Makes a graph by running a function on proxies.

Libraries write their own `Tracer.trace` from this module's names, private and imported ones too.
"""

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from enum import Enum
from itertools import chain, count
from numbers import Number
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._internals import _assert
from gotensor._loading import lazy as _lazy
from gotensor.fx._patching import _autowrap_check, _patch_wrapped_functions, _Patcher, wrap
from gotensor.fx.graph import Graph
from gotensor.fx.graph_module import GraphModule
from gotensor.fx.node import Node, Target, map_aggregate
from gotensor.fx.proxy import Proxy
from gotensor.nn import Module, Parameter, Sequential

__all__ = ["Tracer", "symbolic_trace", "wrap"]
__getattr__ = _lazy.getter(__name__)

_orig_module_call, _orig_module_getattr = Module.__call__, Module.__getattr__
# Any other object might hold a proxy, which would then stay in the graph as a constant.
_CONSTANTS = (Node, Number, str, range, Enum, type, type(None), type(...), FunctionType)
_CONSTANTS += (BuiltinFunctionType, _C.dtype, _C.device, _C.layout, _C.memory_format)  # type: ignore[assignment]
_STARS: dict[Any, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}


def compatibility(is_backward_compatible: bool) -> Callable[[Any], Any]:
    """A decorator that only tells the reader whether a name is stable."""
    return lambda marked: marked


class Tracer:
    """Records the calls of `nn`'s own layers whole, and goes into all other modules."""

    root: Module
    graph: Graph
    submodule_paths: dict[Module, str]
    tensor_attrs: dict[Tensor, str]

    def __init__(
        self,
        autowrap_modules: Iterable[ModuleType] = (math,),
        autowrap_functions: Iterable[Callable[..., Any]] = (),
    ) -> None:
        self._autowrap_search = list(autowrap_modules)
        members = chain.from_iterable(vars(module).items() for module in self._autowrap_search)
        public = (value for name, value in members if name[0] != "_" and callable(value))
        self._autowrap_function_ids = set(map(id, chain(public, autowrap_functions)))

    def create_node(
        self,
        kind: str,
        target: Target,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Add a node, whose arguments have been through `create_arg`."""
        return self.graph.create_node(kind, target, args, kwargs, name, type_expr)

    def proxy(self, node: Node) -> Proxy:
        """The proxy that stands for a node."""
        return Proxy(node, self)

    def create_proxy(
        self,
        kind: str,
        target: Target,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
        type_expr: Any = None,
    ) -> Proxy:
        """Add a node, and return its proxy."""
        args, kwargs = self.create_arg(args), self.create_arg(kwargs)
        return self.proxy(self.create_node(kind, target, args, kwargs, name, type_expr))

    def create_arg(self, a: Any) -> Any:
        """A value as a node's argument, with nodes in place of proxies, tensors and modules."""

        def convert(item: Any) -> Any:
            if isinstance(item, Proxy):
                return item.node
            if isinstance(item, Tensor | Module):
                path = self.path_of_module(item) if isinstance(item, Module) else self._path_(item)
                return self.create_node("get_attr", path, (), {})
            if not isinstance(item, _CONSTANTS):
                raise NotImplementedError(f"a graph can't hold a {type(item).__name__}")
            return item

        return map_aggregate(a, convert)

    def _path_(self, tensor: Tensor) -> str:
        """Where root has a tensor. One that it lacks becomes its attribute."""
        for path, member in chain(self.root.named_parameters(), self.root.named_buffers()):
            if member is tensor:
                return path
        if tensor not in self.tensor_attrs:
            names = (f"_tensor_constant{number}" for number in count())
            self.tensor_attrs[tensor] = next(n for n in names if not hasattr(self.root, n))
            setattr(self.root, self.tensor_attrs[tensor], tensor)
        return self.tensor_attrs[tensor]

    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:
        """Whether a call of this module is one node."""
        built_in = type(m).__module__.startswith(("torch.nn.", "gotensor.nn."))
        return built_in and not isinstance(m, Sequential)

    def path_of_module(self, mod: Module) -> str:
        """A submodule's dotted name."""
        if mod not in self.submodule_paths:
            raise NameError(f"this {type(mod).__name__} is no submodule of the traced module")
        return self.submodule_paths[mod]

    def call_module(self, m: Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Record a leaf's call, or trace through any other module."""
        path = self.path_of_module(m)
        if self.is_leaf_module(m, path):
            return self.create_proxy("call_module", path, args, kwargs)
        return forward(*args, **kwargs)

    def getattr(self, attr: str, attr_val: Any, parameter_proxy_cache: dict[str, Proxy]) -> Any:
        """What the traced code gets for a module's attribute: a proxy, if it is a parameter."""
        for path, member in self.root.named_parameters() if isinstance(attr_val, Parameter) else ():
            if member is attr_val:
                if path not in parameter_proxy_cache:
                    parameter_proxy_cache[path] = self.create_proxy("get_attr", path, (), {})
                return parameter_proxy_cache[path]
        return attr_val

    def create_args_for_root(
        self, root_fn: Callable[..., Any], is_module: bool, concrete_args: Any = None
    ) -> tuple[Callable[..., Any], list[Any]]:
        """Add the placeholders. Returns a function, and the arguments to trace it with."""
        parameters = list(inspect.signature(root_fn).parameters.values())[is_module:]
        values: dict[str, Any] = {}
        for each in parameters:
            default = () if each.default is each.empty else (each.default,)
            kind = None if each.annotation is each.empty else each.annotation
            target = _STARS.get(each.kind, "") + each.name
            values[each.name] = self.create_proxy("placeholder", target, default, {}, None, kind)
        for name, value in (concrete_args or {}).items():
            if isinstance(value, Number | str | None):
                _assert(values[name] == value, f"the graph was traced for {name}={value!r}")
            values[name] = value

        args, kwargs = [self.root] * is_module, {}
        for each in parameters:
            if each.kind is each.KEYWORD_ONLY:
                kwargs[each.name] = values[each.name]
            elif each.kind not in _STARS:
                args.append(values[each.name])
            else:
                refusal = f"the graph was traced with nothing in {each.name}"
                size = self.create_proxy("call_function", len, (values[each.name],), {})
                _assert(size == 0, refusal)
        return functools.wraps(root_fn)(functools.partial(root_fn, **kwargs)), args

    def trace(self, root: Any, concrete_args: dict[str, Any] | None = None) -> Graph:
        """The graph of a module or a function. Inputs in `concrete_args` are fixed."""
        is_module = isinstance(root, Module)
        self.root, function = (root, type(root).forward) if is_module else (Module(), root)
        self.graph = Graph(tracer_cls=type(self))
        self.submodule_paths = {module: path for path, module in self.root.named_modules()}
        self.tensor_attrs = {
            value: f"{path}.{name}".lstrip(".")
            for module, path in self.submodule_paths.items()
            for name, value in vars(module).items()
            if isinstance(value, Tensor)
        }
        traced, args = self.create_args_for_root(function, is_module, concrete_args)
        parameters: dict[str, Proxy] = {}

        def wrap_functions_beside(function: object) -> None:
            names = getattr(function, "__globals__", {})
            _autowrap_check(patcher, names, self._autowrap_function_ids)

        def read(module: Module, name: str) -> Any:
            return self.getattr(name, _orig_module_getattr(module, name), parameters)

        def call(module: Module, /, *args: Any, **kwargs: Any) -> Any:
            wrap_functions_beside(module.forward)
            forward = functools.partial(_orig_module_call, module)
            return self.call_module(module, forward, args, kwargs)

        with _Patcher() as patcher:
            patcher.patch_method(Module, "__getattr__", read)
            patcher.patch_method(Module, "__call__", call)
            _patch_wrapped_functions(patcher)
            wrap_functions_beside(function)
            for library in self._autowrap_search:
                _autowrap_check(patcher, vars(library), self._autowrap_function_ids)
            self.create_node("output", "output", (self.create_arg(traced(*args)),), {})
        return self.graph


def symbolic_trace(root: Any, concrete_args: dict[str, Any] | None = None) -> GraphModule:
    """A module that runs the graph of a module or a function, and shares its parameters."""
    tracer = Tracer()
    graph = tracer.trace(root, concrete_args)
    name = type(root).__name__ if isinstance(root, Module) else root.__name__
    return GraphModule(tracer.root, graph, name)
