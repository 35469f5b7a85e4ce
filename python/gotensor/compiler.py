"""`compile` and its controls. Nothing is compiled: the code runs eagerly, as it is written."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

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
    """Return a function as it is, and a module in a wrapper that gives it PyTorch's key names.

    Without a model it is a decorator. The other arguments only tune PyTorch's compiler.
    """
    from gotensor._dynamo.eval_frame import Module, OptimizedModule

    if callable(backend) and not disable:
        raise NotImplementedError("compile: there is no graph to give to a backend of your own")
    if model is None:
        return partial(compile, disable=disable)
    if not callable(model):
        raise TypeError(f"compile: expected a function or a module, got {type(model).__name__}")
    wrapped = isinstance(model, Module) and not isinstance(model, OptimizedModule)
    return OptimizedModule(model) if wrapped and not disable else model


def disable(fn: Any = None, recursive: bool = True, *, reason: str | None = None) -> Any:
    """Return the function as it is. Without one it is a decorator."""
    return disable if fn is None else fn


def allow_in_graph(fn: _T) -> _T:
    """Return the function as it is."""
    return fn


def is_compiling() -> bool:
    """Whether the caller is being compiled, which it never is."""
    return False


def list_backends(exclude_tags: object = ("debug", "experimental")) -> list[str]:
    """The compilers that are here: none."""
    return []


def reset() -> None:
    """Do nothing, since nothing compiled is kept."""


assume_constant_result = allow_in_graph
is_dynamo_compiling = is_exporting = is_compiling
cudagraph_mark_step_begin = reset
