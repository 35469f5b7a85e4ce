"""The `__torch_function__` protocol: which mode or argument takes over a call, and in what order.

The extension checks its own functions, in internal/cpy/override.c. One that is written in Python
begins with `if is_overridden(...): return redirect(function, locals())`. A decorator would be
shorter, but would add a frame to every plain call.
"""

from __future__ import annotations

import _thread

from gotensor._C import Tensor, _overriding
from gotensor._tensor.size import Size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from inspect import Parameter
    from typing import Any

    Function = Callable[..., Any]

is_overridden: Callable[..., bool] = _overriding.is_overridden
is_any_overridden: Callable[..., bool] = _overriding.is_any_overridden

# A thread's states, as in internal/cpy/cpy.h, and an entry's roles, as in override.go beside it.
ENABLED, SUBCLASSES_DISABLED, ALL_DISABLED = range(3)
_CALLED, _GETTER, _SETTER = range(3)

# PyTorch reports these operators to an override as the methods that they stand for.
_METHODS = {
    "__add__": "add", "__radd__": "add", "__iadd__": "add_", "__sub__": "sub", "__isub__": "sub_",
    "__mul__": "mul", "__rmul__": "mul", "__imul__": "mul_", "__truediv__": "div", "__div__": "div",
    "__itruediv__": "div_", "__idiv__": "div_", "__ifloordiv__": "floor_divide_",
    "__mod__": "remainder", "__imod__": "remainder_", "__matmul__": "matmul",
    "__rand__": "bitwise_and", "__ror__": "bitwise_or", "__rxor__": "bitwise_xor",
    "__ne__": "ne", "__lt__": "lt", "__le__": "le", "__gt__": "gt", "__ge__": "ge",
    "__neg__": "neg", "__pos__": "positive", "__abs__": "abs",
}  # fmt: skip
_NOT_OPERATORS = ("__getitem__", "__setitem__")


class _Thread(_thread._local):
    def __init__(self) -> None:
        self.modes: list[Any] = []


thread = _Thread()


def push_mode(mode: object) -> None:
    thread.modes.append(mode)
    _overriding.swap_has_modes(True)


def pop_mode() -> Any:
    if not thread.modes:
        raise RuntimeError("no TorchFunctionMode has been entered on this thread")
    _overriding.swap_has_modes(len(thread.modes) > 1)
    return thread.modes.pop()


def state() -> int:
    return _overriding.swap_state(None)


def modes_apply() -> bool:
    return bool(thread.modes) and state() != ALL_DISABLED


class DisableTorchFunction:
    """A context in which neither modes nor arguments take over calls."""

    _state = ALL_DISABLED

    def __enter__(self) -> None:
        self._outer = _overriding.swap_state(max(self._state, state()))

    def __exit__(self, *exception: object) -> None:
        _overriding.swap_state(self._outer)


class DisableTorchFunctionSubclass(DisableTorchFunction):
    """A context in which arguments don't take over calls, though modes do."""

    _state = SUBCLASSES_DISABLED


@staticmethod  # type: ignore[misc]  # Class bodies assign it bare, and it mustn't bind.
def opt_out(func: Function, types: object, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
    """As a subclass's `__torch_function__`, this makes operators on it give plain tensors."""
    with DisableTorchFunctionSubclass():
        return func(*args, **(kwargs or {}))


def _in_order(arguments: Iterable[object]) -> list[Any]:
    """One overriding argument of each class: from left to right, but a class before its bases."""
    chosen: list[Any] = []
    for argument in arguments:
        kind = type(argument)
        if _overriding.has_override(argument) and all(type(other) is not kind for other in chosen):
            bases = (at for at, other in enumerate(chosen) if issubclass(kind, type(other)))
            chosen.insert(next(bases, len(chosen)), argument)
    return chosen


def dispatch(func: Function, relevant: Iterable[object], args: Any, kwargs: Any) -> Any:
    """Offer a call to the innermost mode and then to each argument, until one accepts it."""
    overriding = _in_order(relevant) if state() == ENABLED else []
    call = func, tuple(map(type, overriding)), args, *(() if kwargs is None else (kwargs,))
    asked = overriding
    if modes_apply():
        # What the mode calls goes to the modes around it.
        mode = pop_mode()
        try:
            result = mode.__torch_function__(*call)
        finally:
            push_mode(mode)
        if result is not NotImplemented:
            return result
        asked = [mode, *overriding]
    for argument in overriding:
        if (result := argument.__torch_function__(*call)) is not NotImplemented:
            return result
    names = ", ".join(type(each).__name__ for each in asked) or "any argument"
    raise TypeError(f"the __torch_function__ of {names} doesn't handle {func.__name__}")


def leaves(values: Iterable[Any]) -> list[Any]:
    """The values, with each list or tuple replaced by its items."""
    found: list[Any] = []
    for value in values:
        found += value if isinstance(value, (list, tuple)) else (value,)
    return found


_parameters: dict[Function, list[Parameter]] = {}


def redirect(func: Function, arguments: dict[str, Any], *, by_name: bool = False) -> Any:
    """Dispatch a call of a Python function, given its arguments by their names.

    As in PyTorch, the override gets those that have defaults as keywords, or with `by_name` all.
    """
    if func not in _parameters:
        from inspect import signature

        _parameters[func] = list(signature(func).parameters.values())
    args, kwargs = [], {}
    for parameter in _parameters[func]:
        value = arguments[parameter.name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            args.extend(value)
        elif parameter.kind is parameter.VAR_KEYWORD:
            kwargs.update(value)
        elif by_name or parameter.default is not parameter.empty:
            kwargs[parameter.name] = value
        else:
            args.append(value)
    return dispatch(func, leaves([*args, *kwargs.values()]), tuple(args), kwargs)


def function_of(owner: object, name: str, role: int) -> Function:
    """What an override is given for one of the extension's entries."""
    found = getattr(owner, name)
    return (found.__get__ if role == _GETTER else found.__set__) if role != _CALLED else found


def _redirect_entry(call: tuple[Any, ...]) -> Any:
    owner, name, role, values, keywords, overriding = call
    args, kwargs = values, None
    if keywords:
        args = values[: -len(keywords)]
        kwargs = dict(zip(keywords, values[len(args) :], strict=True))
    func = function_of(owner, _METHODS.get(name, name), role)
    try:
        return dispatch(func, overriding or (), args, kwargs)
    except TypeError:
        if name.startswith("__") and len(args) == 2 and name not in _NOT_OPERATORS:
            return NotImplemented  # Python then tries the other operand.
        raise


def as_class(result: Any, cls: type) -> Any:
    """A result with each of its tensors viewed as an instance of cls."""
    if isinstance(result, Tensor):
        return result if isinstance(result, cls) else result.as_subclass(cls)
    if isinstance(result, list | tuple) and type(result) is not Size:
        return type(result)(as_class(item, cls) for item in result)
    return result


def unconverted_getters() -> set[Function]:
    """The properties that give a stored tensor, whose identity a conversion would lose."""
    return {function_of(Tensor, name, _GETTER) for name in ("_base", "grad", "_grad")}


_UNCONVERTED = unconverted_getters()


def keep_class(
    cls: type, func: Function, types: Iterable[type], args: Sequence[Any] = (), kwargs: Any = None
) -> Any:
    """Run a function as it is, and give its results this class. A subclass may override this."""
    if not all(issubclass(cls, other) for other in types):
        return NotImplemented
    with DisableTorchFunctionSubclass():
        result = func(*args, **(kwargs or {}))
        return result if func in _UNCONVERTED else as_class(result, cls)


_overriding.connect(_redirect_entry, opt_out.__wrapped__)  # type: ignore[attr-defined]
