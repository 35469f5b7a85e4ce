"""Functions that are called as instances, and keep their context on `self`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from inspect import getattr_static
from typing import Any

from gotensor._C import Tensor
from gotensor._tensor.extend import extends
from gotensor.autograd import Function, no_grad
from gotensor.legacy import _rules
from gotensor.legacy._variables import Tracked, Volatile, marked


def _bare(tensor: Tensor) -> Any:
    return marked(tensor.detach(), Tensor)


class _Call:
    """One call of an instance. Its methods see the inputs without their history."""

    def __init__(self, instance: Any, context: Any, inputs: tuple[Any, ...]) -> None:
        self.instance, self.context = instance, context
        self.bare = [_bare(x) if isinstance(x, Tensor) else x for x in inputs]
        self._inputs = {id(bare): x for bare, x in zip(self.bare, inputs, strict=True)}

    def originals(self, values: Any) -> tuple[Any, ...]:
        return tuple(self._inputs.get(id(value), value) for value in values)

    @contextmanager
    def current(self) -> Iterator[None]:
        # Left in place, it would tie the instance and the graph into a cycle.
        outer, self.instance._call = self.instance._call, self
        try:
            yield
        finally:
            self.instance._call = outer


class _Adapter(Function):
    @staticmethod
    def forward(ctx: Any, instance: Any, *inputs: Any) -> Any:
        ctx.instance, call = instance, _Call(instance, ctx, inputs)
        with call.current():
            output = instance.forward(*call.bare)
        return call.originals(output) if isinstance(output, tuple) else call.originals([output])[0]

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        with _Call(ctx.instance, ctx, ()).current():
            results = ctx.instance.backward(*gradients)
        return None, *(results if isinstance(results, tuple) else [results])


@cache
def _adapter(name: str) -> Any:
    """The class whose name the graph's nodes and its errors show."""
    return type(name, (_Adapter,), {})


def _running(instance: Any) -> Any:
    if instance._call is None:
        raise RuntimeError("a Function has a context only within its forward and its backward")
    return instance._call


@extends(Function)
class _Instance:
    _call = None
    # What a `forward` saved that the program called by name, so that no graph holds it.
    _saved: tuple[Any, ...] | None = None

    def __call__(self: Any, *inputs: Any) -> Any:
        if isinstance(getattr_static(self, "forward"), staticmethod):
            return self.apply(*inputs)
        return _adapter(type(self).__name__).apply(self, *inputs)

    @property
    def needs_input_grad(self) -> Any:
        return _running(self).context.needs_input_grad[1:]

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        if self._call is None and self._saved is not None:
            return self._saved
        saved = _running(self).context.saved_tensors
        return tuple(None if tensor is None else _bare(tensor) for tensor in saved)

    saved_variables = saved_tensors

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        if self._call is None:
            self._saved = tensors
        else:
            self._call.context.save_for_backward(*self._call.originals(tensors))

    def mark_dirty(self, *tensors: Tensor) -> None:
        _running(self).context.mark_dirty(*_running(self).originals(tensors))

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        _running(self).context.mark_non_differentiable(*_running(self).originals(tensors))


_APPLY: _rules.Function = vars(Function)["apply"].__func__


def _apply(cls: type, *args: Any, **kwargs: Any) -> Any:
    with no_grad() if any(type(argument) is Volatile for argument in args) else nullcontext():
        results = _APPLY(cls, *args, **kwargs)
    if any(type(argument) is Tracked for argument in args):
        for result in results if isinstance(results, tuple) else [results]:
            marked(result, Tracked)
    return results


Function.apply = classmethod(_apply)  # type: ignore[assignment, method-assign]
