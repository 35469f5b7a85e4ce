"""TorchScript's interface. Nothing is compiled: the Python code runs eagerly on every call."""

import builtins
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Final, TypeVar, get_args, get_origin

from gotensor._C import _is_tracing
from gotensor._errors import refusing
from gotensor._loading import lazy as _lazy
from gotensor.jit import annotations
from gotensor.jit._examples import Example, run_as_tracer
from gotensor.jit._modules import NO_FILES, ScriptModule, TracedModule, traced_twin, twin
from gotensor.nn.modules.module import Module

__all__ = [
    "Attribute",
    "Final",
    "RecursiveScriptModule",
    "ScriptModule",
    "TracedModule",
    "TracerWarning",
    "annotate",
    "annotations",
    "export",
    "fork",
    "freeze",
    "ignore",
    "interface",
    "is_scripting",
    "is_tracing",
    "isinstance",
    "load",
    "optimize_for_inference",
    "optimized_execution",
    "save",
    "script",
    "script_if_tracing",
    "script_method",
    "trace",
    "trace_module",
    "unused",
    "wait",
]

_T = TypeVar("_T")

RecursiveScriptModule = ScriptModule
save, load = refusing("jit.save", NO_FILES), refusing("jit.load", NO_FILES)


class TracerWarning(Warning):
    """A category that programs filter. Nothing here warns with it."""


def script(
    obj: Any,
    optimize: None = None,
    _frames_up: int = 0,
    _rcb: Any = None,
    example_inputs: Any = None,
) -> Any:
    """Return a ScriptModule that shares a module's tensors, and anything else as it is."""
    if builtins.isinstance(obj, Module) and not builtins.isinstance(obj, ScriptModule):
        return twin(obj, ScriptModule)
    return obj


def trace(
    func: Any,
    example_inputs: Any = None,
    optimize: None = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *private: Any,
    example_kwarg_inputs: dict[str, Any] | None = None,
    **options: Any,
) -> Any:
    """As `script`, but a module's layers go on acting in their present mode.

    The example runs as often as in PyTorch, since that moves running statistics and generators.
    """
    if not callable(func):
        raise TypeError(f"trace: expected a function or a module, got {type(func).__name__}")
    if builtins.isinstance(owner := getattr(func, "__self__", None), Module):
        func = owner if func.__name__ == "forward" else func
    if builtins.isinstance(func, ScriptModule):
        return func
    by_name = example_kwarg_inputs is not None
    if (inputs := example_kwarg_inputs if by_name else example_inputs) is not None:
        sets = ([inputs] if check_inputs is None else check_inputs) if check_trace else []
        checks = [Example.of(each, by_name) for each in sets]
        run_as_tracer(func, "forward", Example.of(inputs, by_name), checks, check_tolerance)
    return traced_twin(func) if builtins.isinstance(func, Module) else func


def trace_module(
    mod: Module,
    inputs: dict[str, Any],
    optimize: None = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *private: Any,
    example_inputs_is_kwarg: bool = False,
    **options: Any,
) -> Any:
    """As `trace`, for the methods of a module that `inputs` has examples for."""
    by_name = example_inputs_is_kwarg
    sets = ([inputs] if check_inputs is None else check_inputs) if check_trace else []
    for name, example in inputs.items():
        checks = [Example.of(each[name], by_name) for each in sets if name in each]
        run_as_tracer(mod, name, Example.of(example, by_name), checks, check_tolerance)
    return traced_twin(mod, tuple(inputs))


def freeze(mod: ScriptModule, *args: Any, **options: Any) -> Any:
    """Return a module that stays in evaluation mode. It still shares the tensors."""
    if mod.training:
        raise RuntimeError("freeze: the module is in training mode: call eval() first")
    return traced_twin(mod)


def optimize_for_inference(mod: ScriptModule, other_methods: list[str] | None = None) -> Any:
    """As `freeze`, after a change to evaluation mode."""
    return traced_twin(twin(mod, ScriptModule).eval())


def export(fn: _T) -> _T:
    """Return what it decorates."""
    return fn


_overload = _overload_method = export
script_method = script_if_tracing = _script_if_tracing = unused = interface = export


def ignore(drop: Any = False, **options: Any) -> Any:
    """Return what it decorates, with or without arguments."""
    return export if builtins.isinstance(drop, bool) else drop


def annotate(the_type: Any, the_value: _T) -> _T:
    """Return the value."""
    return the_value


def Attribute(value: _T, type: Any) -> _T:
    """Return the value, which is what a scripted module's attribute would hold."""
    return value


def is_scripting() -> bool:
    """Whether the caller is compiled, which it never is."""
    return False


def is_tracing() -> bool:
    """Whether a frozen function is being recorded, so that tensors have no values to look at."""
    return _is_tracing()


def isinstance(obj: Any, target_type: Any) -> bool:
    """Python's isinstance, which also looks inside List[...], Dict[...] and Tuple[...]."""
    kind, parts = get_origin(target_type), get_args(target_type)
    if builtins.isinstance(target_type, tuple):
        return any(isinstance(obj, option) for option in target_type)
    if kind is None:
        return target_type is Any or builtins.isinstance(obj, target_type)
    if kind not in (list, dict, tuple):
        return isinstance(obj, parts)
    if not builtins.isinstance(obj, kind):
        return False
    if kind is tuple:
        return len(obj) == len(parts) and all(map(isinstance, obj, parts))
    values = obj.values() if kind is dict else ()
    return all(isinstance(x, parts[0]) for x in obj) and all(
        isinstance(x, parts[1]) for x in values
    )


def fork(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call the function now, and return a future that holds its result."""
    from concurrent.futures import Future

    future: Future[Any] = Future()
    future.set_result(func(*args, **kwargs))
    return future


def wait(future: Any) -> Any:
    """Return the result of `fork`."""
    return future.result()


@contextmanager
def optimized_execution(should_optimize: bool) -> Iterator[None]:
    """Run a block, which there is nothing to optimize in."""
    yield


__getattr__ = _lazy.getter(__name__)
