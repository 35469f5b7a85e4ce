"""Checks and arithmetic that libraries write so that a compiler can follow. Here they just run."""

from collections.abc import Callable
from operator import not_
from typing import Any

from gotensor._C import Tensor
from gotensor._transforms import levels

_Message = Callable[[], str] | None

sym_int, sym_not = int, not_


def sym_float(a: Any) -> float:
    """A number as a float."""
    return float(a)


def sym_max(a: Any, b: Any) -> Any:
    """The greater of two numbers, as a float if either is one."""
    return type(a + b)(max(a, b))


def sym_min(a: Any, b: Any) -> Any:
    """The lesser of two numbers, as a float if either is one."""
    return type(a + b)(min(a, b))


def _check_with(error_type: type[Exception], cond: bool, message: _Message) -> None:
    if not isinstance(cond, bool):
        raise TypeError(f"the condition must be a bool, got {type(cond).__name__}")
    if not cond:
        raise error_type("a check has failed" if message is None else str(message()))


def _check(cond: bool, message: _Message = None) -> None:
    _check_with(RuntimeError, cond, message)


def _check_value(cond: bool, message: _Message = None) -> None:
    _check_with(ValueError, cond, message)


def _check_is_size(i: int, message: _Message = None, *, max: int | None = None) -> None:
    _check(i >= 0 and (max is None or i <= max), message)


def _check_tensor_all_with(
    error_type: type[Exception], cond: Tensor, message: _Message = None
) -> None:
    _check_with(error_type, bool(cond.all()), message)


def _check_tensor_all(cond: Tensor, message: _Message = None) -> None:
    _check_tensor_all_with(RuntimeError, cond, message)


def _assert_async(input: Tensor, assert_msg: str = "an assertion has failed") -> None:
    _check(input.is_meta or bool(input), lambda: assert_msg)


def cond(
    pred: Any, true_fn: Callable[..., Any], false_fn: Callable[..., Any], operands: Any = ()
) -> Any:
    """`true_fn(*operands)` if pred holds, and otherwise `false_fn(*operands)`.

    Under vmap the members may differ in pred, so both run.
    """
    if levels.running and isinstance(pred, Tensor) and levels.top((pred.detach(),)):
        from gotensor.utils._pytree import tree_map

        holds = pred.reshape(()).bool()
        return tree_map(lambda a, b: a.where(holds, b), true_fn(*operands), false_fn(*operands))
    return (true_fn if pred else false_fn)(*operands)


def while_loop(
    cond_fn: Callable[..., Any], body_fn: Callable[..., Any], carried_inputs: Any
) -> Any:
    """Replace the inputs by `body_fn(*inputs)` for as long as `cond_fn(*inputs)` holds."""
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return carried_inputs
