"""Up to 0.3, a tensor that was no Variable gave its elements and its sums as Python numbers."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.legacy._counts import number
from gotensor.legacy._extremes import extreme
from gotensor.legacy._rules import BOTH, Function, rule
from gotensor.legacy._shapes import pieces
from gotensor.legacy._variables import gives_numbers

_WHEN = "plain tensors give numbers"


def _as_number(result: Any, *operands: Any) -> Any:
    is_scalar = isinstance(result, Tensor) and result.dim() == 0
    return number(result.item()) if is_scalar and all(map(gives_numbers, operands)) else result


def _reduced(result: Any, input: Any, along: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A reduction along a dimension was a tensor, even of a vector."""
    has_dim = "dim" in options or any(not isinstance(value, bool) for value in along)
    return result if has_dim else _as_number(result, input)


@rule(BOTH, "sum mean prod std var median all any trace", when=_WHEN)
def _reduce(modern: Function, input: Any, *args: Any, **kwargs: Any) -> Any:
    return _reduced(modern(input, *args, **kwargs), input, args, kwargs)


@rule(BOTH, "norm", when=_WHEN)
def _norm(modern: Function, input: Any, *args: Any, **kwargs: Any) -> Any:
    return _reduced(modern(input, *args, **kwargs), input, args[1:], kwargs)


@rule(BOTH, "max min")
def _extreme(modern: Function, input: Any, *args: Any, **kwargs: Any) -> Any:
    return _reduced(extreme(modern, input, *args, **kwargs), input, args, kwargs)


@rule(BOTH, "dist", when=_WHEN)
def _distance(modern: Function, input: Any, other: Any, *args: Any, **kwargs: Any) -> Any:
    return _as_number(modern(input, other, *args, **kwargs), input, other)


@rule(BOTH, "dot")
def _dot(modern: Function, input: Any, tensor: Any, **options: Any) -> Any:
    if isinstance(input, Tensor) and isinstance(tensor, Tensor):
        input, tensor = input.reshape(-1), tensor.reshape(-1)
    return _as_number(modern(input, tensor, **options), input, tensor)


@rule(Tensor, "__iter__")
def _iterate(modern: Function, self: Tensor) -> Any:
    if self.dim() == 1 and gives_numbers(self):
        return map(number, self.tolist())
    return iter(pieces(gotensor.Tensor.unbind, self)) if self.dim() else modern(self)
