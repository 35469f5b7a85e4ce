"""What the methods of one call of a `Function` share."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import is_overridden
from gotensor.autograd.grad_mode import no_grad

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gotensor.autograd.graph import Node


class FunctionCtx:
    """What a Function's `forward` leaves for its `backward`. It takes any other attribute too."""

    _materialize_grads = True
    _to_save: tuple[Tensor | None, ...] = ()
    _dirty: tuple[Tensor, ...] = ()
    _constant: tuple[Tensor, ...] = ()
    _for_forward: tuple[Tensor | None, ...] = ()
    # If not None, what `saved_tensors` gives: in `jvp`, or in a method that runs under vmap.
    _stand_ins: tuple[Any, ...] | None = None
    _saved_count = 0
    _node: object

    def __init__(self, function: Any, arguments: tuple[object, ...]) -> None:
        self._function = function
        self._is_tensor = [isinstance(argument, Tensor) for argument in arguments]
        self.needs_input_grad = tuple(
            [isinstance(argument, Tensor) and argument.requires_grad for argument in arguments]
        )

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors`, which fails if one has been overwritten since."""
        for tensor in tensors:
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(f"only tensors and None can be saved, got {type(tensor).__name__}")
        self._to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Tensor, ...]:
        """The tensors that `forward` saved."""
        if self._stand_ins is not None:
            return self._stand_ins
        return _C._function_saved(self._node, self._saved_count) if self._saved_count else ()

    saved_variables = saved_tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors` to give in `jvp`."""
        self._for_forward = tensors

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that `forward` wrote in place. It must also return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare the outputs that have no gradient."""
        self._constant = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Say whether `backward` gets zeros, or None, for an output that no gradient reached."""
        self._materialize_grads = bool(value)

    def _begin(self, arguments: tuple[object, ...]) -> Node | None:
        """The node for a call that is about to run, if it needs one."""
        if not (any(self.needs_input_grad) and _C.is_grad_enabled()):
            return None
        inputs = _tensors_only(arguments, self._is_tensor)
        return _C._function_begin(f"{self._function.__name__}Backward", self, inputs)

    def _forward(self, arguments: tuple[object, ...], takes_context: bool) -> Any:
        function, was_enabled = self._function, _C.is_grad_enabled()
        try:  # Ctrl-C can land inside no_grad's own methods, and leave gradients off.
            _C._swap_grad_enabled(False)
            if takes_context:
                return function.forward(self, *arguments)
            output = function.forward(*arguments)
            function.setup_context(self, arguments, output)
            return output
        finally:
            _C._swap_grad_enabled(was_enabled)

    def _finish(self, node: Node | None, arguments: tuple[object, ...], output: Any) -> Any:
        """The output for the caller, with the node as its history."""
        if node is None:
            return output
        inputs = _tensors_only(arguments, self._is_tensor)
        if isinstance(output, tuple):
            return self._record(node, inputs, output)
        return self._record(node, inputs, (output,))[0]

    def _record(self, node: Node, arguments: tuple[object, ...], outputs: tuple[Any, ...]) -> Any:
        if is_overridden(*outputs):
            outputs = tuple(self._own_view(output, arguments) for output in outputs)
        marks = self._dirty, self._constant, self._to_save
        self._saved_count = len(self._to_save)
        self._dirty = self._constant = self._to_save = self._for_forward = ()
        results = _C._function_finish(node, arguments, _tensors(outputs), *marks)
        return tuple(old if new is None else new for old, new in zip(outputs, results, strict=True))

    def _own_view(self, output: Any, arguments: tuple[object, ...]) -> Any:
        """An input that is returned as it is gets a view, which its class must see being made."""
        is_input = any(output is argument for argument in arguments)
        if not is_input or any(output is written for written in self._dirty):
            return output
        with no_grad():
            return output.view_as(output) if output.layout is _C.strided else output

    def _run_backward(self, gradients: tuple[Tensor | None, ...]) -> tuple[Any, ...]:
        returned = self._function.backward(self, *gradients)
        results = returned if isinstance(returned, tuple) else (returned,)
        name, count = f"{self._function.__name__}.backward", len(self._is_tensor)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(f"{name} returned {len(results)} gradients for {count} inputs")
        for i, (result, is_tensor) in enumerate(zip(results, self._is_tensor, strict=False)):
            if result is not None and not is_tensor:
                raise RuntimeError(f"{name} returned a gradient for input {i}, not a tensor")
            if result is not None and not isinstance(result, Tensor):
                raise TypeError(f"{name} returned a {type(result).__name__} as a gradient")
        return _tensors_only(results, self._is_tensor)


def _tensors(items: tuple[object, ...]) -> tuple[Tensor | None, ...]:
    return tuple(item if isinstance(item, Tensor) else None for item in items)


def _tensors_only(items: tuple[Any, ...], is_tensor: list[bool]) -> tuple[Any, ...]:
    return tuple(item for item, keep in zip(items, is_tensor, strict=False) if keep)
