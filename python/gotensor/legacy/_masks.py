"""Comparisons give ByteTensors, and those serve as masks."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.legacy._arithmetic import operand
from gotensor.legacy._rules import BOTH, Function, rule
from gotensor.nn import functional


@rule(BOTH, "eq ne lt le gt ge isnan isinf isfinite isclose")
@rule(Tensor, "__eq__ __ne__ __lt__ __le__ __gt__ __ge__")
def _compare(modern: Function, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 2 and isinstance(args[1], float):
        args = args[0], operand(*args)
    result = modern(*args, **kwargs)
    return result.byte() if isinstance(result, Tensor) and kwargs.get("out") is None else result


@rule(gotensor, "tensor as_tensor", when="bools make bytes")
def _from_bools(modern: Function, data: Any, *args: Any, **kwargs: Any) -> Any:
    result = modern(data, *args, **kwargs)
    is_inferred = not args and kwargs.get("dtype") is None and isinstance(data, bool | list | tuple)
    return result.byte() if is_inferred and result.dtype is gotensor.bool else result


@rule(Tensor, "__invert__")
def _invert(modern: Function, self: Tensor) -> Any:
    return 1 - self if self.dtype is gotensor.uint8 else modern(self)


def as_mask(value: Any) -> Any:
    """A ByteTensor as a bool one, and anything else as it is."""
    return value.bool() if isinstance(value, Tensor) and value.dtype is gotensor.uint8 else value


def _takes_masks(owners: Any, names: str, places: dict[str, int], own_calls: bool = False) -> None:
    """Convert the arguments that are masks, given by keyword and position."""

    @rule(owners, names, own_calls=own_calls)
    def convert(modern: Function, *args: Any, **kwargs: Any) -> Any:
        return modern(
            *(as_mask(value) if i in places.values() else value for i, value in enumerate(args)),
            **{key: as_mask(value) if key in places else value for key, value in kwargs.items()},
        )


_takes_masks(BOTH, "masked_fill masked_fill_ masked_select", {"mask": 1})
_takes_masks(BOTH, "masked_scatter masked_scatter_", {"mask": 1})
_takes_masks(gotensor, "where", {"condition": 0})
_takes_masks(Tensor, "where", {"condition": 1})
_takes_masks(functional, "scaled_dot_product_attention", {"attn_mask": 3})
_takes_masks(
    functional,
    "multi_head_attention_forward",
    {"key_padding_mask": 14, "attn_mask": 16},
    own_calls=True,
)
