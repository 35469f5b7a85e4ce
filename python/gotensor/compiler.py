"""`compile` and its controls. The Python runs as it is written, and its kernels are fused."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from gotensor._tracing.compiled import Compiled

__all__ = [
    "allow_in_graph",
    "assume_constant_result",
    "compile",
    "cudagraph_mark_step_begin",
    "disable",
    "is_compiling",
    "is_dynamo_compiling",
    "is_exporting",
    "list_backends",
    "reset",
]

_T = TypeVar("_T")


def compile(
    model: Callable[..., Any] | None = None,
    *,
    backend: str | Callable[..., Any] | None = None,
    disable: bool = False,
    **tuning: Any,
) -> Any:
    """Return a function or a module that gives the same results, with its kernels fused.

    Without a model it is a decorator. The other arguments only tune PyTorch's compiler.
    """
    from gotensor._dynamo.eval_frame import Module, OptimizedModule

    if callable(backend) and not disable:
        raise NotImplementedError("compile: there is no graph to give to a backend of your own")
    if model is None:
        return partial(compile, disable=disable)
    if not callable(model):
        raise TypeError(f"compile: expected a function or a module, got {type(model).__name__}")
    if disable or isinstance(model, OptimizedModule):
        return model
    return OptimizedModule(model) if isinstance(model, Module) else Compiled(model)


def disable(fn: Any = None, recursive: bool = True, *, reason: str | None = None) -> Any:
    """Return the function as it is: no code needs shielding. Without one it is a decorator."""
    return disable if fn is None else fn


def allow_in_graph(fn: _T) -> _T:
    """Return the function as it is."""
    return fn


def is_compiling() -> bool:
    """Whether the caller sees stand-ins for tensors, which under `compile` it never does."""
    return False


def list_backends(exclude_tags: object = ("debug", "experimental")) -> list[str]:
    """The compilers to choose from: none."""
    return []


def reset() -> None:
    """Do nothing, since nothing that is kept can go stale."""


assume_constant_result = allow_in_graph
is_dynamo_compiling = is_exporting = is_compiling
cudagraph_mark_step_begin = reset
