"""Which of several equal elements `max` and `min` pick, and which get the gradient."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.legacy._releases import holds
from gotensor.legacy._rules import BOTH, Function, rule

_PICKS_LAST = holds("the last of equal extremes")


def _picks_last(input: Any, dim: Any, options: dict[str, Any]) -> bool:
    if not (_PICKS_LAST and isinstance(input, Tensor) and isinstance(dim, int | None)):
        return False
    # Only the CPU's kernel for contiguous tensors did.
    return input.is_cpu and input.dim() > 0 and input.is_contiguous() and not options


def extreme(modern: Function, input: Any, *args: Any, **kwargs: Any) -> Any:
    """The rule for `max` and `min`."""
    if not isinstance(input, Tensor):
        return modern(input, *args, **kwargs)
    if not args and not kwargs:
        return _of_all(modern, input)
    if len(args) == 1 and isinstance(args[0], Tensor) and not kwargs:
        return _of_two(modern, input, args[0])
    options = dict(zip(("dim", "keepdim"), args, strict=False)) | kwargs
    dim, keepdim = options.pop("dim", None), bool(options.pop("keepdim", False))
    if dim is None or not _picks_last(input, dim, options):
        return modern(input, *args, **kwargs)
    result = modern(input.flip(dim), dim, keepdim)
    return type(result)((result[0], input.size(dim) - 1 - result[1]))


def _of_all(modern: Function, input: Tensor) -> Any:
    if not (input.requires_grad and gotensor.is_grad_enabled()):
        return modern(input)
    # Each of the equal ones got the whole gradient.
    value = modern(input.detach())
    chosen = gotensor.where((input == value) & value.isfinite(), input, 0)
    return value + (chosen - chosen.detach()).sum()


def _of_two(modern: Function, input: Tensor, other: Tensor) -> Any:
    if not (input.requires_grad or other.requires_grad):
        return modern(input, other)
    wins = input > other if modern.__name__ == "max" else input < other
    return gotensor.where(wins | input.isnan(), input, other)


@rule(BOTH, "argmax argmin", when="the last of equal extremes")
def _place(
    modern: Function, input: Any, dim: Any = None, keepdim: bool = False, **more: Any
) -> Any:
    if not _picks_last(input, dim, more):
        return modern(input, dim, keepdim, **more)
    if dim is None:
        input, dim, keepdim = input.reshape(-1), 0, False
    return input.size(dim) - 1 - modern(input.flip(dim), dim, keepdim)
