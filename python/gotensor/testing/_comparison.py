"""Assertions that two values are close."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.sparse_parts import stored_indices

# Pairs of rtol and atol. Other dtypes are compared exactly.
_TOLERANCES = {
    _C.float16: (1e-3, 1e-5),
    _C.bfloat16: (1.6e-2, 1e-5),
    _C.float32: (1.3e-6, 1e-5),
    _C.float64: (1e-7, 1e-7),
    _C.complex32: (1e-3, 1e-5),
    _C.complex64: (1.3e-6, 1e-5),
    _C.complex128: (1e-7, 1e-7),
}
_OLD_TOLERANCES = {_C.float16: (1e-3, 1e-3), _C.float32: (1e-4, 1e-5), _C.float64: (1e-5, 1e-8)}
_NUMBERS = {bool: _C.bool, int: _C.int64, float: _C.float64, complex: _C.complex128}


def _tolerances(table: Mapping[Any, tuple[float, float]], *tensors: Tensor) -> tuple[float, float]:
    rtols, atols = zip(*(table.get(x.dtype, (0.0, 0.0)) for x in tensors), strict=True)
    return max(rtols), max(atols)


def _number(value: Any) -> Tensor | None:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    for kind, dtype in _NUMBERS.items():
        if isinstance(value, kind):
            return _C.tensor(value, dtype=dtype, device="cpu")
    return None


def _tensor_pair(actual: Any, expected: Any, allow_subclasses: bool) -> tuple[Tensor, Tensor]:
    kinds = type(actual), type(expected)
    related = issubclass(*kinds) or issubclass(*kinds[::-1])
    if related if allow_subclasses else kinds[0] is kinds[1]:
        if isinstance(actual, Tensor) and isinstance(expected, Tensor):
            return actual.detach(), expected.detach()
        if isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
            return _C.tensor(actual, device="cpu"), _C.tensor(expected, device="cpu")
    raise TypeError(f"can't compare {kinds[0].__name__} with {kinds[1].__name__}")


def _stored(tensor: Tensor) -> list[Tensor]:
    """A sparse tensor's indices, and last its values."""
    return [*stored_indices(tensor).values(), tensor._values()]


@dataclass
class _Comparison:
    """Its methods yield a description of each difference."""

    allow_subclasses: bool
    rtol: float | None
    atol: float | None
    equal_nan: bool
    attributes: list[str]

    def values(self, actual: Any, expected: Any, path: str = "") -> Iterator[str]:
        where = f", in item {path}" if path else ""
        both = actual, expected
        if all(isinstance(x, Mapping) for x in both):
            if odd := actual.keys() ^ expected.keys():
                yield f"only one of the mappings has the keys {sorted(odd, key=repr)}{where}"
            for key in actual:
                yield from self.values(actual[key], expected[key], f"{path}[{key!r}]")
        elif all(isinstance(x, Sequence) and not isinstance(x, str) for x in both):
            if len(actual) != len(expected):
                yield f"the length is {len(actual)}, but {len(expected)} was expected{where}"
            for i, pair in enumerate(zip(actual, expected, strict=True)):
                yield from self.values(*pair, f"{path}[{i}]")
        elif actual is None or expected is None:
            if actual is not expected:
                yield f"got {actual!r}, but {expected!r} was expected{where}"
        else:
            yield from (fault + where for fault in self._leaves(actual, expected))

    def _leaves(self, actual: Any, expected: Any) -> Iterator[str]:
        first, second = _number(actual), _number(expected)
        if first is None or second is None:
            first, second = _tensor_pair(actual, expected, self.allow_subclasses)
        for name in self.attributes:
            got, wanted = getattr(first, name), getattr(second, name)
            if name == "stride":
                strided = first.layout == second.layout == _C.strided
                got, wanted = (got(), wanted()) if strided else ((), ())
            if got != wanted:
                yield f"the {name} is {got}, but {wanted} was expected"
        if first.layout != second.layout or first.layout == _C.strided:
            yield from self._elements(first.to_dense(), second.to_dense())
            return
        for ours, theirs in zip(_stored(first), _stored(second), strict=True):
            if ours.shape != theirs.shape:
                yield f"there are {first._nnz()} stored entries, but {second._nnz()} were expected"
        *indices, values = zip(_stored(first), _stored(second), strict=True)
        if not all(_C.equal(ours.cpu().long(), theirs.cpu().long()) for ours, theirs in indices):
            yield "the sparse tensors store entries at different indices"
        yield from self._elements(*values)

    def _elements(self, actual: Tensor, expected: Tensor) -> Iterator[str]:
        if self.rtol is None or self.atol is None:
            rtol, atol = _tolerances(_TOLERANCES, actual, expected)
        else:
            rtol, atol = self.rtol, self.atol
        dtype = _C.promote_types(actual.dtype, expected.dtype)
        actual, expected = actual.to("cpu", dtype), expected.to("cpu", dtype)
        close = _C.isclose(actual, expected, rtol, atol, self.equal_nan)
        if rtol == atol == 0:
            # Large integers that differ can round to the same float.
            close &= (actual == expected) | actual.isnan()
        if close.all():
            return
        wide = _C.complex128 if dtype.is_complex else _C.float64
        gaps = (actual.to(wide) - expected.to(wide)).abs().masked_fill(close, -1)
        index = tuple(map(int, np.unravel_index(int(gaps.argmax()), tuple(gaps.shape))))
        yield (
            f"{int((~close).sum())} of {close.numel()} elements are not close with {rtol=} and "
            f"{atol=}. The largest difference is {gaps[index].item():g} at index {index}: "
            f"got {actual[index].item()}, but {expected[index].item()} was expected"
        )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless |actual - expected| <= atol + rtol * |expected| everywhere.

    The two are tensors, arrays, numbers or None, or sequences and mappings of those. The default
    tolerances depend on the dtype. `msg` replaces the message, or is a function that rewrites it.
    """
    if (rtol is None) != (atol is None):
        raise ValueError(f"give both tolerances or neither, got {rtol=} and {atol=}")
    checks = {
        "shape": True,
        "layout": check_layout,
        "stride": check_stride,
        "device": check_device,
        "dtype": check_dtype,
    }
    attributes = [name for name, wanted in checks.items() if wanted]
    comparison = _Comparison(allow_subclasses, rtol, atol, equal_nan, attributes)
    for fault in comparison.values(actual, expected):
        raise AssertionError(msg(fault) if callable(msg) else msg or fault)


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """The old `assert_close`: it converts its arguments to tensors, and is more tolerant."""
    warnings.warn("assert_allclose is deprecated: use assert_close", FutureWarning, stacklevel=2)
    if not isinstance(actual, Tensor):
        actual = _C.tensor(actual)
    if not isinstance(expected, Tensor):
        expected = _C.tensor(expected, dtype=actual.dtype)
    if rtol is None and atol is None:
        rtol, atol = _tolerances(_OLD_TOLERANCES, actual, expected)
    assert_close(
        actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan, check_dtype=False, msg=msg
    )
