"""Integers stay integers in arithmetic, quotients truncate, and two factories give floats."""

import warnings
from numbers import Integral, Real
from typing import Any

import gotensor
from gotensor._C import Tensor, _is_tracing
from gotensor.legacy._releases import holds
from gotensor.legacy._rules import BOTH, Function, rule
from gotensor.legacy._shapes import paired

_CUTS_FRACTIONS = holds("integers cut a float's fraction")


def _is_integer(value: object) -> bool:
    if isinstance(value, Tensor):
        return not (value.is_floating_point() or value.is_complex())
    return isinstance(value, Integral)


def _holds_integers(value: object) -> bool:
    return isinstance(value, Tensor) and _is_integer(value)


def _whole(value: Any) -> Any:
    """A float, or a 0-dim tensor of one, without its fraction. Anything else stays as it is."""
    if isinstance(value, Tensor):
        is_scalar = value.dim() == 0 and value.is_floating_point() and not value.requires_grad
        return value.long() if is_scalar else value
    is_finite = isinstance(value, Real) and not _is_integer(value) and abs(float(value)) < 2**63
    return int(value) if is_finite else value


def operand(tensor: Any, other: Any) -> Any:
    """What meets a tensor in arithmetic. There was no promotion: it took the tensor's dtype."""
    if not _CUTS_FRACTIONS or not _holds_integers(tensor):
        return other
    return other if isinstance(other, Tensor) and tensor.dim() == 0 else _whole(other)


def _divisor(tensor: Any, other: Any) -> Any:
    # Where counts keep their fractions, `indices / 2.0` still has to give indices.
    is_whole = isinstance(other, Real) and float(other).is_integer()
    if is_whole and _holds_integers(tensor) and tensor.dim() > 0:
        return _whole(other)
    return operand(tensor, other)


def _stored(tensor: Tensor, other: Any) -> Any:
    """What updates a tensor of integers in place, where no fraction can be kept."""
    return _whole(other) if tensor.dim() == 0 else _divisor(tensor, other)


def _is_count_with_fraction(tensor: Tensor, other: object) -> bool:
    """Whether a count meets a float, as in `correct /= float(total)`, and becomes a new tensor."""
    is_count = not _CUTS_FRACTIONS and tensor.dim() == 0 and _is_integer(tensor)
    return is_count and isinstance(other, Real) and not _is_integer(other)


def _warn_of_lost_share(count: Tensor, total: Any) -> None:
    # Reading the value would fix it in a trace.
    if count.dim() > 0 or getattr(total, "ndim", 0) > 0 or _is_tracing():
        return
    if 0 < int(count) < int(total):
        warnings.warn(
            "under --legacy this division of integers gives 0, as in PyTorch 0.4 to 1.1. "
            "If it is a share, such as an accuracy, the program may be for --legacy=0.3",
            stacklevel=4,
        )


def _combine(modern: Function, left: Any, right: Any, **options: Any) -> Any:
    try:
        return modern(left, right, **options)
    except RuntimeError:
        # Up to 0.3, shapes that don't broadcast needed only as many elements.
        are_tensors = isinstance(left, Tensor) and isinstance(right, Tensor)
        if not are_tensors or (same_shape := paired(right, left)) is right:
            raise
    return modern(left, same_shape, **options)


@rule(Tensor, "__add__ __sub__ __mul__ __rmul__ __mod__ __pow__ __rpow__")
def _operator(modern: Function, self: Tensor, other: Any) -> Any:
    if isinstance(other, Tensor):
        self = operand(other, self)
    return _combine(modern, self, operand(self, other))


@rule(Tensor, "__radd__")
def _tally(modern: Function, self: Tensor, other: Any) -> Any:
    # `sum(mask)` starts with `0 + mask[0]`, and would wrap around at 256.
    is_byte = self.dtype is gotensor.uint8 and self.dim() == 0
    return modern(self.long() if is_byte and isinstance(other, int) else self, operand(self, other))


@rule(Tensor, "__rsub__")
def _complement(modern: Function, self: Tensor, other: Any) -> Any:
    # Python's bools made a ByteTensor, so programs invert them with `1 - mask`.
    return modern(self.byte() if self.dtype is gotensor.bool else self, operand(self, other))


@rule(BOTH, "add sub mul pow remainder fmod", when="integers cut a float's fraction")
@rule(BOTH, "clamp clamp_min clamp_max", when="integers cut a float's fraction")
def _function(modern: Function, input: Any, *args: Any, **kwargs: Any) -> Any:
    kwargs = {name: operand(input, value) for name, value in kwargs.items()}
    return modern(input, *(operand(input, value) for value in args), **kwargs)


@rule(Tensor, "add_ sub_ mul_ pow_ remainder_ fmod_ clamp_ clamp_min_ clamp_max_")
def _function_in_place(modern: Function, self: Tensor, *args: Any, **kwargs: Any) -> Any:
    if not _is_integer(self):
        return modern(self, *args, **kwargs)
    kwargs = {name: _stored(self, value) for name, value in kwargs.items()}
    return modern(self, *(_stored(self, value) for value in args), **kwargs)


@rule(Tensor, "__iadd__ __isub__ __imul__ __imod__")
def _update(modern: Function, self: Tensor, other: Any) -> Any:
    if not _is_integer(self):
        return _combine(modern, self, other)
    if _is_count_with_fraction(self, other):
        return modern(self.to(gotensor.get_default_dtype()), other)
    return _combine(modern, self, _stored(self, other))


@rule(BOTH, "div div_")
def _divide(modern: Function, input: Any, other: Any, **options: Any) -> Any:
    if "rounding_mode" in options:
        return modern(input, other, **options)
    if modern.__name__ == "div_" and _is_integer(input):
        other = _stored(input, other)
    input, other = _divisor(other, input), _divisor(input, other)
    mode = "trunc" if _is_integer(input) and _is_integer(other) else None
    return modern(input, other, rounding_mode=mode, **options)


@rule(Tensor, "__truediv__")
def _quotient(modern: Function, self: Tensor, other: Any) -> Any:
    if not (_is_integer(self) and _is_integer(divisor := _divisor(self, other))):
        return _combine(modern, self, other)
    _warn_of_lost_share(self, divisor)
    return self.div(divisor, rounding_mode="trunc")


@rule(Tensor, "__floordiv__")
def _whole_quotient(modern: Function, self: Tensor, other: Any) -> Any:
    if not isinstance(other, Tensor | Real):
        return modern(self, other)
    return self.div(_divisor(self, other), rounding_mode="trunc")


@rule(Tensor, "__itruediv__ __ifloordiv__")
def _quotient_in_place(modern: Function, self: Tensor, other: Any) -> Any:
    is_true = modern.__name__ == "__itruediv__"
    if _is_count_with_fraction(self, other):
        return self / other if is_true else self // other
    if not _is_integer(self):
        return modern(self, other) if is_true else self.div_(other, rounding_mode="trunc")
    other = _stored(self, other)
    if is_true:
        _warn_of_lost_share(self, other)
    return self.div_(other, rounding_mode="trunc")


@rule(Tensor, "__rtruediv__ __rfloordiv__")
def _reflected_quotient(modern: Function, self: Tensor, other: Any) -> Any:
    dividend = _divisor(self, other)
    is_whole = _is_integer(self) and _is_integer(dividend)
    if is_whole or (modern.__name__ == "__rfloordiv__" and isinstance(other, Real)):
        return gotensor.div(dividend, self, rounding_mode="trunc")
    return modern(self, other)


@rule(gotensor, "full")
def _full(modern: Function, size: Any, fill_value: Any, **options: Any) -> Any:
    if _is_integer(fill_value) and options.get("dtype") is None and options.get("out") is None:
        options["dtype"] = gotensor.get_default_dtype()
    return modern(size, fill_value, **options)


@rule(gotensor, "arange", when="arange gives floats")
def _arange(modern: Function, *args: Any, **options: Any) -> Any:
    if options.get("dtype") is None and options.get("out") is None:
        options["dtype"] = gotensor.get_default_dtype()
    return modern(*args, **options)


def _round(self: Tensor, ndigits: int | None = None) -> Any:
    return round(self.item(), ndigits)


Tensor.__round__ = _round  # type: ignore[attr-defined]
