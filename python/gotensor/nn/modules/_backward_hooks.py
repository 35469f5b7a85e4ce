"""The hooks that see the gradients of a module's inputs and outputs."""

import functools
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import gotensor
from gotensor._C import Tensor, _swap_whole_nodes
from gotensor.autograd import Function

if TYPE_CHECKING:
    from gotensor.nn.modules.module import Module

_Gradients = tuple[Tensor | None, ...]
_Callback = Callable[[_Gradients], _Gradients]


class _Tap(Function):
    """Passes tensors on unchanged, and their gradients through a callback."""

    @staticmethod
    def forward(ctx: Any, callback: _Callback, zeros: bool, *tensors: Tensor) -> Any:
        ctx.callback = callback
        ctx.set_materialize_grads(zeros)
        ctx.mark_non_differentiable(*(tensor for tensor in tensors if not tensor.requires_grad))
        return tensors

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return None, None, *ctx.callback(gradients)


def _tracked(values: tuple[Any, ...]) -> bool:
    return any(isinstance(value, Tensor) and value.requires_grad for value in values)


def _tapped(values: tuple[Any, ...], callback: _Callback, zeros: bool = False) -> tuple[Any, ...]:
    """Routes the values' gradients through callback. One that is missing is None, or zeros."""
    if not _tracked(values):
        return values
    places = [i for i, value in enumerate(values) if isinstance(value, Tensor)]
    count = len(values)

    def spread(gradients: _Gradients) -> _Gradients:
        by_place = dict(zip(places, gradients, strict=True))
        result = callback(tuple(by_place.get(i) for i in range(count)))
        return tuple(result[i] for i in places)

    taps = dict(zip(places, _Tap.apply(spread, zeros, *(values[i] for i in places)), strict=True))
    return tuple(taps.get(i, value) for i, value in enumerate(values))


def _through(
    hooks: Iterable[Callable[..., Any]],
    module: "Module",
    gradients: _Gradients,
    *others: _Gradients,
) -> _Gradients:
    for hook in hooks:
        result = hook(module, gradients, *others)
        if result is not None:
            if not isinstance(result, tuple | list) or len(result) != len(gradients):
                raise RuntimeError(
                    f"a backward hook returns None or a tuple of {len(gradients)} gradients"
                )
            gradients = tuple(result)
    return gradients


class BackwardHooks:
    """Ties a module's backward hooks to the graph of one call."""

    def __init__(self, module: "Module", owners: Iterable[Any]) -> None:
        self._module = module
        self._before: list[Any] = []
        self._after: list[Any] = []
        self._on_node: list[Any] = []
        for owner in owners:
            self._before += owner._backward_pre_hooks.values()
            kind = self._after if owner._is_full_backward_hook else self._on_node
            kind += owner._backward_hooks.values()
        self._taps = gotensor.is_grad_enabled() and bool(self._before or self._after)
        self._input_count = 0
        self._inputs_tracked = False
        self._grad_output: _Gradients | None = None

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Returns the arguments to give to forward."""
        if not (self._taps and self._after):
            return args
        self._input_count, self._inputs_tracked = len(args), _tracked(args)
        return _tapped(args, self._at_inputs, zeros=True)

    def run_forward(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Calls the module. For the older kind of hook, its last node has to be PyTorch's."""
        if not self._on_node:
            return self._module.forward(*args, **kwargs)
        outer = _swap_whole_nodes(None)
        try:
            _swap_whole_nodes(True)
            return self._module.forward(*args, **kwargs)
        finally:
            _swap_whole_nodes(outer)

    def watch_output(self, output: Any) -> Any:
        """Returns the output to give to the caller."""
        if self._on_node:
            self._watch_last_node(output)
        if not self._taps:
            return output
        if isinstance(output, tuple):
            return getattr(output, "_make", tuple)(_tapped(output, self._at_outputs))
        if not isinstance(output, Tensor):
            name = type(output).__name__
            warnings.warn(f"backward hooks see only tensors and tuples, not a {name}", stacklevel=4)
        return _tapped((output,), self._at_outputs)[0]

    def _watch_last_node(self, output: Any) -> None:
        while isinstance(output, dict | tuple | list) and output:
            output = next(iter(output.values() if isinstance(output, dict) else output))
        if isinstance(output, Tensor) and output.grad_fn is not None:
            for hook in self._on_node:
                output.grad_fn.register_hook(functools.partial(hook, self._module))

    def _at_outputs(self, gradients: _Gradients) -> _Gradients:
        gradients = _through(self._before, self._module, gradients)
        if self._inputs_tracked:
            self._grad_output = gradients
        else:
            # No gradient will reach the inputs, so this is the last chance.
            _through(self._after, self._module, (None,) * self._input_count, gradients)
        return gradients

    def _at_inputs(self, gradients: _Gradients) -> _Gradients:
        grad_output, self._grad_output = self._grad_output, None
        # A second derivative can reach the inputs without passing the outputs.
        if grad_output is None:
            return gradients
        return _through(self._after, self._module, gradients, grad_output)
