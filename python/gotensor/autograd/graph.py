"""The graph of gradients: its nodes, as a tensor's `grad_fn` shows them, edges and hooks."""

from __future__ import annotations

from gotensor import _C
from gotensor.autograd._saved_hooks import (
    disable_saved_tensors_hooks,
    save_on_cpu,
    saved_tensors_hooks,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, Literal

    from gotensor._C import Tensor
    from gotensor.utils.hooks import RemovableHandle

__all__ = [
    "GradientEdge",
    "Node",
    "disable_saved_tensors_hooks",
    "get_gradient_edge",
    "increment_version",
    "register_multi_grad_hook",
    "save_on_cpu",
    "saved_tensors_hooks",
]


class Node(_C._Node):
    """One operator's step in the graph. Each kind of node has a subclass of its name."""

    def name(self) -> str:
        """The node's name, such as "MulBackward0"."""
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """For each input, the node that it came from, and which result of that it was."""
        return _C._node_inputs(self)

    def register_prehook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_outputs)` before the node runs. A tuple that it returns replaces them."""
        return _handle(_C._add_node_hook(self, hook, False))

    def register_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_inputs, grad_outputs)` after the node runs. It may return new inputs'."""
        return _handle(_C._add_node_hook(self, hook, True))

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"

    def __getattr__(self, name: str) -> Any:
        """An accumulator's `variable` is its leaf, and a Function's node shows its context."""
        if name == "variable" and (leaf := _C._node_leaf(self)) is not None:
            return leaf
        context = _C._function_context(self)
        if context is None:
            raise AttributeError(f"{self.name()!r} object has no attribute {name!r}")
        return getattr(context, name)

    def __setattr__(self, name: str, value: object) -> None:
        context = _C._function_context(self)
        object.__setattr__(self if context is None else context, name, value)


class GradientEdge(tuple["Node", int, "Node | None"]):
    """One result of a node. `backward` and `grad` take it in place of the tensor that it was."""

    __slots__ = ()
    _fields = ("node", "output_nr", "ownership_token")

    def __new__(
        cls, node: Node, output_nr: int, ownership_token: Node | None = None
    ) -> GradientEdge:
        return super().__new__(cls, (node, output_nr, ownership_token))

    @property
    def node(self) -> Node:
        """The node."""
        return self[0]

    @property
    def output_nr(self) -> int:
        """Which of the node's results it is."""
        return self[1]

    @property
    def ownership_token(self) -> Node | None:
        """Has no effect: `node` keeps the graph alive."""
        return self[2]


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    """Where the gradient of the tensor's present value goes."""
    node = _C._accumulator(tensor)
    if node is None:
        raise RuntimeError("a tensor that doesn't require grad has no gradient edge")
    return GradientEdge(node, tensor.output_nr)


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Tell autograd of a write that it couldn't see, such as one through NumPy."""
    _C._increment_version([tensor] if isinstance(tensor, _C.Tensor) else list(tensor))


def register_multi_grad_hook(
    tensors: Sequence[Tensor], fn: Callable[[Any], None], *, mode: Literal["all", "any"] = "all"
) -> RemovableHandle:
    """Call `fn` once in each backward pass that reaches any of the tensors.

    In mode "all" it gets a list of their gradients, with None for each that the pass doesn't
    compute. In mode "any" it gets the first gradient to arrive.
    """
    if mode not in ("all", "any"):
        raise ValueError(f"expected 'all' or 'any', got {mode=}")
    tensors = list(tensors)
    if mode == "any":
        return _handle(*_C._add_group_hook(tensors, fn, False))
    if not all(tensor.requires_grad for tensor in tensors):
        raise RuntimeError("can't hook the gradient of a tensor that doesn't require grad")
    return _handle(*_C._add_group_hook(tensors, lambda grads: fn(list(grads)), True))


def _node_class(name: str) -> type[Node]:
    return type(name, (Node,), {})


def _handle(*registrations: object) -> RemovableHandle:
    from gotensor.utils.hooks import _GraphHandle

    def remove() -> None:
        for registration in registrations:
            _C._remove_hook(registration)

    return _GraphHandle(remove)
