"""Random tensors for tests."""

import math
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.typeinfo import finfo, iinfo


def make_tensor(
    *shape: Any,
    dtype: _C.dtype,
    device: str | _C.device,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: _C.memory_format | None = None,
) -> Tensor:
    """Uniform draws from [low, high), which is cut to the dtype's range.

    By default that is [-9, 9), or [-9, 10) for integers. `exclude_zero` replaces a zero by 1, or
    by the least normal number. `noncontiguous` leaves a gap after each element.
    """
    size = [*(shape[0] if len(shape) == 1 and not isinstance(shape[0], int) else shape)]
    inexact = dtype.is_floating_point or dtype.is_complex
    if noncontiguous and memory_format is not None:
        raise ValueError("noncontiguous=True can't go with a memory_format")
    if requires_grad and not inexact:
        raise ValueError(f"a tensor of {dtype} can't require grad")
    start, stop = _bounds(dtype, low, high)
    spaced = noncontiguous and math.prod(size) > 1
    if spaced:
        size[-1] *= 2
    result = _C.empty(size, dtype=dtype, device=device)
    if not inexact:
        result.random_(math.ceil(start), math.ceil(stop))
    else:
        reals = _C.view_as_real(result) if dtype.is_complex else result
        if stop - start > finfo(dtype).max:
            reals.uniform_(start / 2, stop / 2).mul_(2)
        else:
            reals.uniform_(start, stop)
    if exclude_zero:
        result.masked_fill_(result == 0, finfo(dtype).tiny if inexact else 1)
    if spaced:
        result = result[..., 1::2]
    elif memory_format is not None:
        result = result.clone(memory_format=memory_format)
    return result.requires_grad_(requires_grad)


def _bounds(dtype: _C.dtype, low: float | None, high: float | None) -> tuple[float, float]:
    least: float
    limit: float
    inexact = dtype.is_floating_point or dtype.is_complex
    if inexact:
        least, limit = finfo(dtype).min, finfo(dtype).max
    elif dtype == _C.bool:
        least, limit = 0, 2
    else:
        least, limit = iinfo(dtype).min, min(iinfo(dtype).max + 1, 2**63 - 1)
    low = -9 if low is None else low
    high = (9 if inexact else 10) if high is None else high
    if not (low < high or (inexact and low == high)) or high < least or low >= limit:
        raise ValueError(f"no value of {dtype} lies between {low=} and {high=}")
    return max(low, least), min(high, limit)
