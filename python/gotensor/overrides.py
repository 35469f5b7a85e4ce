"""Lets a class, or a mode that is in force, take over calls by its `__torch_function__`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, wraps
from importlib import import_module
from types import FunctionType, MethodWrapperType
from typing import Any, Self

from gotensor._C import Tensor, _overriding
from gotensor._tensor import overriding
from gotensor._tensor.overriding import is_overridden

__all__ = [
    "BaseTorchFunctionMode",
    "TorchFunctionMode",
    "enable_reentrant_dispatch",
    "get_default_nowrap_functions",
    "get_ignored_functions",
    "get_overridable_functions",
    "get_testing_overrides",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
    "is_tensor_method_or_property",
    "redispatch_function",
    "resolve_name",
    "wrap_torch_function",
]

_Function = Callable[..., Any]

has_torch_function_unary = has_torch_function_variadic = is_overridden
get_default_nowrap_functions = overriding.unconverted_getters


class TorchFunctionMode:
    """In a `with` block, takes over every call on this thread, factories included.

    While its `__torch_function__` runs, the mode itself is left, so that it can call `func`.
    """

    def __torch_function__(
        self, func: _Function, types: Sequence[type], args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self) -> Self:
        overriding.push_mode(self)
        return self

    def __exit__(self, *exception: object) -> None:
        overriding.pop_mode()


class BaseTorchFunctionMode(TorchFunctionMode):
    """A mode that runs each call as it is."""

    def __torch_function__(
        self, func: _Function, types: Sequence[type], args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return func(*args, **(kwargs or {}))


def _get_current_function_mode_stack() -> list[TorchFunctionMode]:
    return overriding.thread.modes.copy()


def _get_current_function_mode() -> TorchFunctionMode | None:
    return next(reversed(overriding.thread.modes), None)


_push_mode, _pop_mode = overriding.push_mode, overriding.pop_mode


@contextmanager
def _pop_mode_temporarily() -> Iterator[TorchFunctionMode]:
    mode = _pop_mode()
    try:
        yield mode
    finally:
        _push_mode(mode)


def enable_reentrant_dispatch() -> nullcontext[None]:
    """A context that changes nothing, since an override may always call operators."""
    return nullcontext()


def is_tensor_like(inp: object) -> bool:
    """Whether this is a tensor, or of a class that has a `__torch_function__`."""
    return hasattr(type(inp), "__torch_function__")


def has_torch_function(relevant_args: Iterable[object], /) -> bool:
    """Whether a mode, or one of these arguments, would take over a call."""
    return is_overridden(*relevant_args)


def handle_torch_function(
    public_api: _Function, relevant_args: Iterable[object], *args: Any, **kwargs: Any
) -> Any:
    """Hand the call `public_api(*args, **kwargs)` to the mode or argument that takes it over."""
    return overriding.dispatch(public_api, relevant_args, args, kwargs)


def redispatch_function(
    func: _Function, types: Sequence[type], args: Sequence[Any], kwargs: dict[str, Any] | None
) -> Any:
    """Run func itself, and leave the calls that it makes open to overrides."""
    _overriding.swap_skips_next(True)
    try:
        return func(*args, **(kwargs or {}))
    finally:
        _overriding.swap_skips_next(False)


def wrap_torch_function(
    dispatcher: Callable[..., Iterable[object]],
) -> Callable[[_Function], _Function]:
    """A decorator that makes a function overridable by the arguments that `dispatcher` returns."""

    def decorate(func: _Function) -> _Function:
        @wraps(func)
        def checked(*args: Any, **kwargs: Any) -> Any:
            relevant = tuple(dispatcher(*args, **kwargs))
            if is_overridden(*relevant):
                return overriding.dispatch(checked, relevant, args, kwargs)
            return func(*args, **kwargs)

        return checked

    return decorate


# A function that is in several of these has the name of the last.
_NAMESPACES = ("special", "fft", "linalg", "nn.init", "nn.functional", "", "functional")


@cache
def _public_functions() -> list[tuple[object, str, _Function]]:
    """Each public function, method and property accessor, with its namespace and its full name."""
    found: list[tuple[object, str, _Function]] = []
    for path in _NAMESPACES:
        home = import_module(f"gotensor.{path}".rstrip("."))
        for name in getattr(home, "__all__", dir(home)):
            value = getattr(home, name)
            if name[0] != "_" and callable(value) and not isinstance(value, type):
                found.append((home, f"torch.{path}".rstrip(".") + f".{name}", value))
    for name, member in vars(Tensor).items():
        if callable(member):
            found.append((Tensor, f"torch.Tensor.{name}", member))
        elif hasattr(member, "__set__"):
            for access in ("__get__", "__set__"):
                found.append((member, f"torch.Tensor.{name}.{access}", getattr(member, access)))
    return found


@cache
def _overridable() -> set[_Function]:
    native = {overriding.function_of(*entry) for entry in _overriding.entries()}
    return native | {
        function
        for _, _, function in _public_functions()
        if isinstance(function, FunctionType) and "redirect" in function.__code__.co_names
    }


def get_overridable_functions() -> dict[object, list[_Function]]:
    """The functions that an override sees, by the module, class or property that holds them."""
    by_namespace: dict[object, list[_Function]] = {}
    for namespace, _, function in _public_functions():
        if function in _overridable():
            by_namespace.setdefault(namespace, []).append(function)
    return by_namespace


def get_ignored_functions() -> set[_Function]:
    """The public functions that no override sees."""
    return {function for _, _, function in _public_functions()} - _overridable()


def get_testing_overrides() -> dict[_Function, _Function]:
    """For each overridable function, one of the same name that returns -1."""
    return {func: wraps(func)(lambda *args, **kwargs: -1) for func in _overridable()}


@cache
def _names() -> dict[_Function, str]:
    return {function: name for _, name, function in _public_functions()}


def resolve_name(f: _Function) -> str | None:
    """The full name of a function that an override was given, such as "torch.Tensor.add"."""
    from gotensor._ops import OpOverload, OpOverloadPacket

    return str(f) if isinstance(f, OpOverload | OpOverloadPacket) else _names().get(f)


def is_tensor_method_or_property(func: _Function) -> bool:
    """Whether an override was given one of Tensor's methods, or a property's accessor."""
    return isinstance(func, MethodWrapperType) or _names().get(func, "").startswith("torch.Tensor.")
