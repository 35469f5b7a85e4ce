"""The stand-in for a value while a function is traced. What is done with it adds nodes."""

from __future__ import annotations

import dis
import operator
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NoReturn

from gotensor.fx.node import Node, map_aggregate
from gotensor.overrides import is_tensor_method_or_property

__all__ = ["Attribute", "Proxy", "TraceError"]


class TraceError(ValueError):
    """The function needs a value that a trace doesn't have."""


def first_proxy(values: object) -> Proxy | None:
    leaves: list[Any] = []
    map_aggregate(values, leaves.append)
    return next((leaf for leaf in leaves if isinstance(leaf, Proxy)), None)


class Proxy:
    """Stands for a node's value."""

    def __init__(self, node: Node, tracer: Any) -> None:
        self.node, self.tracer = node, tracer

    def __repr__(self) -> str:
        return f"Proxy({self.node})"

    def __getattr__(self, name: str) -> Attribute:
        if name.startswith("__"):  # Python and NumPy probe for protocols.
            raise AttributeError(f"a Proxy has no attribute {name!r}")
        return Attribute(self, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", "__call__", (self, *args), kwargs)

    def __iter__(self) -> Iterator[Proxy]:
        # Only an assignment such as `a, b = proxy` says how many items there are.
        caller = sys._getframe(1)
        steps = [s for s in dis.get_instructions(caller.f_code) if s.offset <= caller.f_lasti]
        if steps[-1].opname != "UNPACK_SEQUENCE":
            raise TraceError("a traced value can't be iterated over: move the loop into fx.wrap")
        return (operator.getitem(self, place) for place in range(steps[-1].argval))

    def __bool__(self) -> NoReturn:
        raise TraceError("a traced value can't decide a branch: move the branch into fx.wrap")

    def __len__(self) -> NoReturn:
        raise RuntimeError("a traced value has no len(): use size(0), or fx.wrap('len')")

    @classmethod
    def __torch_function__(
        cls, func: Any, types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        proxy = first_proxy((args, kwargs))
        if proxy is None:
            return NotImplemented
        if is_tensor_method_or_property(func):
            return proxy.tracer.create_proxy("call_method", func.__name__, args, kwargs or {})
        return proxy.tracer.create_proxy("call_function", func, args, kwargs or {})


class Attribute(Proxy):
    """A proxy's attribute. It becomes a node only if it is used as a value, and not called."""

    def __init__(self, root: Proxy, attr: str) -> None:
        self.root, self.attr, self.tracer = root, attr, root.tracer

    @cached_property
    def node(self) -> Node:  # type: ignore[override]
        return self.tracer.create_proxy("call_function", getattr, (self.root, self.attr), {}).node

    def __call__(self, /, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", self.attr, (self.root, *args), kwargs)


def _recording(name: str, order: int) -> Callable[..., Proxy]:
    function = getattr(operator, f"__{name}__")

    def record(*operands: Any) -> Proxy:
        return operands[0].tracer.create_proxy("call_function", function, operands[::order], {})

    return record


_ARITHMETIC = "add and floordiv lshift matmul mod mul or pow rshift sub truediv xor"
for _name in f"{_ARITHMETIC} abs eq ge getitem gt invert le lt ne neg pos".split():
    setattr(Proxy, f"__{_name}__", _recording(_name, 1))
for _name in _ARITHMETIC.split():
    setattr(Proxy, f"__r{_name}__", _recording(_name, -1))
