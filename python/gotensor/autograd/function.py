"""Operators whose gradients are written by hand, in Python."""

from __future__ import annotations

from gotensor import _C, _profiling
from gotensor._errors import coded
from gotensor._transforms import levels as _levels
from gotensor.autograd._context import FunctionCtx
from gotensor.autograd.grad_mode import no_grad

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Function:
    """The base of an operator with static methods `forward` and `backward`. Call it by `apply`.

    `forward(ctx, *inputs)` runs with gradients off. `backward(ctx, *gradients)` takes one gradient
    for each output, and returns one, or None, for each input. Alternatively `forward(*inputs)`
    takes no context, and `setup_context(ctx, inputs, output)` fills that in. The transforms of
    `torch.func` need that form, forward mode needs `jvp`, and `vmap` needs `vmap`.
    """

    # If set, `vmap` isn't needed: the other methods are run under vmap.
    generate_vmap_rule = False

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

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """Calculate the outputs' tangents from the inputs'."""
        raise NotImplementedError("a Function must define jvp to be used in forward mode")

    @staticmethod
    def vmap(info: Any, in_dims: Any, *args: Any) -> Any:
        """Return the outputs for a whole batch, and the dimension that it has in each, or None."""
        raise NotImplementedError("a Function must define vmap to be used under vmap")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run the operator, and record it if an input requires grad."""
        takes_context = cls.setup_context is Function.setup_context
        if not takes_context or kwargs:
            args = _positional(cls.forward, (None,) * takes_context + args, kwargs)[takes_context:]
        if _levels.running:
            from gotensor.autograd import _function_levels

            if level := _function_levels.level_of(args):
                return _function_levels.apply_at(level, cls, Function, args)
        context = FunctionCtx(cls, args)
        node = context._begin(args)
        if _profiling.threads:
            output = _profiling.labelled(cls.__name__, context._forward, args, takes_context)
        else:
            output = context._forward(args, takes_context)
        return context._finish(node, args, output)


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
    generate_vmap_rule = True

    @staticmethod
    def forward(count: int, *tensors: Any) -> Any:
        return tensors[:count]

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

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
