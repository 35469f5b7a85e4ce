"""Integer division truncates, and `full` gives floats."""

from numbers import Integral
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.legacy._rules import BOTH, Function, rule


def _is_integer(value: object) -> bool:
    if isinstance(value, Tensor):
        return not (value.is_floating_point() or value.is_complex())
    return isinstance(value, Integral)


def _integer_operand(tensor: object, other: Any) -> Any:
    """What a tensor is divided by or into, if that is a division of integers, or else None."""
    if not isinstance(tensor, Tensor) or not _is_integer(tensor):
        return None
    # Before 0.4 a 0-dim tensor was a Python number, and `correct / float(total)` a fraction.
    if isinstance(other, float) and other.is_integer() and tensor.dim() > 0:
        return int(other)
    return other if _is_integer(other) else None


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
    divisor = _integer_operand(self, other)
    return modern(self, other) if divisor is None else self.div(divisor, rounding_mode="trunc")


@rule(Tensor, "__itruediv__ __ifloordiv__")
def _quotient_in_place(modern: Function, self: Tensor, other: Any) -> Any:
    divisor = _integer_operand(self, other)
    return modern(self, other) if divisor is None else self.div_(divisor, rounding_mode="trunc")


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
