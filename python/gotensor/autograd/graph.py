"""The nodes of the graph of gradients, as a tensor's `grad_fn` shows them."""

from __future__ import annotations

from gotensor import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from gotensor.utils.hooks import RemovableHandle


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


def _node_class(name: str) -> type[Node]:
    return type(name, (Node,), {})


def _handle(registration: object) -> RemovableHandle:
    from gotensor.utils.hooks import _GraphHandle

    return _GraphHandle(lambda: _C._remove_hook(registration))
