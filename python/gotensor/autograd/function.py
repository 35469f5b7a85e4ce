"""Operators whose gradients are written by hand, in Python."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor
from gotensor._errors import coded
from gotensor._tensor.overriding import is_overridden
from gotensor.autograd.grad_mode import no_grad

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from gotensor.autograd.graph import Node


class FunctionCtx:
    """What a Function's `forward` leaves for its `backward`. It takes any other attribute too."""

    needs_input_grad: tuple[bool, ...] = ()
    _materialize_grads = True
    _to_save: tuple[Tensor | None, ...] = ()
    _dirty: tuple[Tensor, ...] = ()
    _constant: tuple[Tensor, ...] = ()
    _saved_count = 0
    _node: object

    def __init__(self, function: type[Function], arguments: tuple[object, ...]) -> None:
        self._function = function
        self._is_tensor = [isinstance(argument, Tensor) for argument in arguments]

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors`, which fails if one has been overwritten since."""
        for tensor in tensors:
            if tensor is not None and not isinstance(tensor, Tensor):
                raise TypeError(f"only tensors and None can be saved, got {type(tensor).__name__}")
        self._to_save = tensors

    @property
    def saved_tensors(self) -> tuple[Tensor, ...]:
        """The tensors that `forward` saved."""
        return _C._function_saved(self._node, self._saved_count) if self._saved_count else ()

    saved_variables = saved_tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep nothing: these are for `jvp`, which is never called, as there is no forward mode."""

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that `forward` wrote in place. It must also return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare the outputs that have no gradient."""
        self._constant = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Say whether `backward` gets zeros, or None, for an output that no gradient reached."""
        self._materialize_grads = bool(value)

    def _record(self, node: Node, arguments: tuple[object, ...], outputs: tuple[Any, ...]) -> Any:
        if is_overridden(*outputs):
            outputs = tuple(self._own_view(output, arguments) for output in outputs)
        marks = self._dirty, self._constant, self._to_save
        self._saved_count = len(self._to_save)
        self._dirty = self._constant = self._to_save = ()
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


class Function:
    """The base of an operator with static methods `forward` and `backward`. Call it by `apply`.

    `forward(ctx, *inputs)` runs with gradients off. `backward(ctx, *gradients)` takes one gradient
    for each output, and returns one, or None, for each input. Alternatively `forward(*inputs)`
    takes no context, and `setup_context(ctx, inputs, output)` fills that in.
    """

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __call__(self, *args: object, **kwargs: object) -> Any:
        raise coded(
            "old-style-function",
            RuntimeError(
                f"an instance of a Function can't be called: make forward and backward static, "
                f"and call {type(self).__name__}.apply"
            ),
        )

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Calculate the outputs."""
        raise NotImplementedError("a Function must define forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Fill in the context, for a `forward` that takes none."""
        raise NotImplementedError("this Function's forward takes the context itself")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Calculate the inputs' gradients from the outputs'. It may also be named `vjp`."""
        if not hasattr(ctx._function, "vjp"):
            raise NotImplementedError("a Function must define backward to be differentiated")
        return ctx._function.vjp(ctx, *grad_outputs)

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run the operator, and record it if an input requires grad."""
        takes_context = cls.setup_context is Function.setup_context
        if not takes_context or kwargs:
            args = _positional(cls.forward, (None,) * takes_context + args, kwargs)[takes_context:]
        context, node = FunctionCtx(cls, args), None
        context.needs_input_grad = tuple(isinstance(a, Tensor) and a.requires_grad for a in args)
        inputs = _tensors_only(args, context._is_tensor)
        was_enabled = _C.is_grad_enabled()
        if was_enabled and any(context.needs_input_grad):
            node = _C._function_begin(f"{cls.__name__}Backward", context, inputs)
        try:  # Ctrl-C can land inside no_grad's own methods, and leave gradients off.
            _C._swap_grad_enabled(False)
            output = cls.forward(context, *args) if takes_context else cls.forward(*args)
            if not takes_context:
                cls.setup_context(context, args, output)
        finally:
            _C._swap_grad_enabled(was_enabled)
        if node is None:
            return output
        if isinstance(output, tuple):
            return context._record(node, inputs, output)
        return context._record(node, inputs, (output,))[0]


class InplaceFunction(Function):
    """An old base for a Function that may write to its inputs. Any Function can: see mark_dirty."""

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace


def _positional(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """A call's arguments, defaults included, in the order of the function's parameters."""
    from inspect import signature

    bound = signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(f"a Function's forward can't take {sorted(bound.kwargs)} by keyword only")
    return bound.args


class _Undifferentiable(Function):
    @staticmethod
    def forward(ctx: Any, count: int, *tensors: Any) -> Any:
        return tensors[:count]

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        raise RuntimeError("a backward marked once_differentiable can't be differentiated")


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` that records no graph, so that differentiating it again is an error."""
    from functools import wraps

    @wraps(backward)
    def guarded(ctx: FunctionCtx, *gradients: Any) -> Any:
        with no_grad():
            returned = backward(ctx, *gradients)
        if not _C.is_grad_enabled():
            return returned
        results = returned if isinstance(returned, tuple) else (returned,)
        return _Undifferentiable.apply(len(results), *results, *gradients, *ctx.saved_tensors)

    return guarded
