"""Integer division truncates, and `full` gives floats."""

import warnings
from numbers import Integral, Real
from typing import Any

import gotensor
from gotensor._C import Tensor, _is_tracing
from gotensor.legacy._rules import BOTH, Function, rule


def _is_integer(value: object) -> bool:
    if isinstance(value, Tensor):
        return not (value.is_floating_point() or value.is_complex())
    return isinstance(value, Integral)


def _integer_operand(tensor: object, other: Any) -> Any:
    """What a tensor is combined with, if that is arithmetic of integers, or else None."""
    if not isinstance(tensor, Tensor) or not _is_integer(tensor):
        return None
    # Before 0.4 a 0-dim tensor was a Python number, and `correct / float(total)` a fraction.
    if isinstance(other, Real) and float(other).is_integer() and tensor.dim() > 0:
        return other if _is_integer(other) else int(float(other))
    return other if _is_integer(other) else None


def _leaves_the_integers(tensor: Tensor, other: object) -> bool:
    """Whether a count meets a float, as in `correct /= float(total)`. It becomes a new tensor."""
    is_count = tensor.dim() == 0 and _is_integer(tensor)
    return is_count and isinstance(other, Real) and not _is_integer(other)


def _warn_of_lost_share(count: Tensor, total: Any) -> None:
    # Reading the value would fix it in a trace.
    if count.dim() > 0 or getattr(total, "ndim", 0) > 0 or _is_tracing():
        return
    if 0 < int(count) < int(total):
        warnings.warn(
            "under --legacy this division of integers gives 0, as in PyTorch 0.4 to 1.1. "
            "If it is a share, such as an accuracy, divide by a float",
            stacklevel=4,
        )


@rule(BOTH, "div div_")
def _divide(modern: Function, input: Any, other: Any, **options: Any) -> Any:
    if "rounding_mode" in options:
        return modern(input, other, **options)
    if (divisor := _integer_operand(input, other)) is not None:
        return modern(input, divisor, rounding_mode="trunc", **options)
    if (dividend := _integer_operand(other, input)) is not None:
        return modern(dividend, other, rounding_mode="trunc", **options)
    return modern(input, other, **options)


@rule(Tensor, "__truediv__ __floordiv__")
def _quotient(modern: Function, self: Tensor, other: Any) -> Any:
    if (divisor := _integer_operand(self, other)) is None:
        return modern(self, other)
    if modern.__name__ == "__truediv__":
        _warn_of_lost_share(self, divisor)
    return self.div(divisor, rounding_mode="trunc")


@rule(Tensor, "__itruediv__ __ifloordiv__")
def _quotient_in_place(modern: Function, self: Tensor, other: Any) -> Any:
    if _leaves_the_integers(self, other):
        return self / other if modern.__name__ == "__itruediv__" else self // other
    if (divisor := _integer_operand(self, other)) is None:
        return modern(self, other)
    if modern.__name__ == "__itruediv__":
        _warn_of_lost_share(self, divisor)
    return self.div_(divisor, rounding_mode="trunc")


@rule(Tensor, "__iadd__ __isub__ __imul__")
def _update(modern: Function, self: Tensor, other: Any) -> Any:
    if _leaves_the_integers(self, other):
        return modern(self.to(gotensor.get_default_dtype()), other)
    whole = _integer_operand(self, other)
    return modern(self, other if whole is None else whole)


@rule(Tensor, "__radd__")
def _tally(modern: Function, self: Tensor, other: Any) -> Any:
    # `sum(mask)` starts with `0 + mask[0]`, and would wrap around at 256.
    is_byte = self.dtype is gotensor.uint8 and self.dim() == 0
    return modern(self.long() if is_byte and isinstance(other, int) else self, other)


@rule(Tensor, "__rtruediv__ __rfloordiv__")
def _reflected_quotient(modern: Function, self: Tensor, other: Any) -> Any:
    if (dividend := _integer_operand(self, other)) is None:
        return modern(self, other)
    return gotensor.div(dividend, self, rounding_mode="trunc")


@rule(gotensor, "full")
def _full(modern: Function, size: Any, fill_value: Any, **options: Any) -> Any:
    if _is_integer(fill_value) and options.get("dtype") is None and options.get("out") is None:
        options["dtype"] = gotensor.get_default_dtype()
    return modern(size, fill_value, **options)


@rule(BOTH, "dot")
def _dot(modern: Function, input: Any, tensor: Any, **options: Any) -> Any:
    if isinstance(input, Tensor) and isinstance(tensor, Tensor):
        input, tensor = input.reshape(-1), tensor.reshape(-1)
    return modern(input, tensor, **options)


def _round(self: Tensor, ndigits: int | None = None) -> Any:
    return round(self.item(), ndigits)


Tensor.__round__ = _round  # type: ignore[attr-defined]
