"""The limits of each dtype."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

from gotensor import _C

# The bits of the fraction, the least normal exponent, and the greatest value.
_FLOAT_FORMATS = {
    _C.float8_e4m3fn: (3, -6, 448.0),
    _C.float8_e4m3fnuz: (3, -7, 240.0),
    _C.float8_e5m2: (2, -14, 57344.0),
    # Its fraction has 2 bits, but PyTorch reports the eps of 3.
    _C.float8_e5m2fnuz: (3, -15, 57344.0),
    _C.float8_e8m0fnu: (0, -127, 2.0**127),
    _C.float16: (10, -14, 65504.0),
    _C.bfloat16: (7, -126, (2 - 2.0**-7) * 2.0**127),
    _C.float32: (23, -126, (2 - 2.0**-23) * 2.0**127),
    _C.float64: (52, -1022, (2 - 2.0**-52) * 2.0**1023),
}
_INTEGERS = {
    *(_C.int8, _C.int16, _C.int32, _C.int64, _C.uint8, _C.uint16, _C.uint32, _C.uint64),
    *(_C.qint8, _C.qint32, _C.quint8, _C.quint4x2, _C.quint2x4),
}


def _as_dtype(kind: Any) -> _C.dtype:
    """Python's float and int stand for dtypes too."""
    return kind if isinstance(kind, _C.dtype) else _C.promote_types(kind, kind)


@cache
def _limits(dtype: _C.dtype) -> dict[str, Any]:
    """A finfo's attributes. Models ask for them in each step."""
    dtype = dtype.to_real()
    if dtype not in _FLOAT_FORMATS:
        raise TypeError(f"finfo needs a floating-point dtype, got {dtype}: use iinfo")
    fraction, exponent, greatest = _FLOAT_FORMATS[dtype]
    tiny = 2.0**exponent
    return {
        "dtype": dtype._name,
        "bits": 8 * dtype.itemsize,
        "eps": 2.0**-fraction,
        "tiny": tiny,
        "smallest_normal": tiny,
        "min": -greatest if dtype.is_signed else tiny,
        "max": greatest,
        "resolution": 10.0 ** -(len(str(2**fraction)) - 1),
    }


@dataclass(init=False, repr=False)
class finfo:
    """The limits of a floating-point dtype, by default the default one."""

    __module__ = "gotensor"

    dtype: str
    bits: int
    eps: float
    tiny: float
    smallest_normal: float
    min: float
    max: float
    resolution: float

    def __init__(self, type: _C.dtype | None = None) -> None:
        dtype = _C.get_default_dtype() if type is None else _as_dtype(type)
        vars(self).update(_limits(dtype))

    def __repr__(self) -> str:
        names = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        limits = ", ".join(f"{name}={getattr(self, name):g}" for name in names)
        return f"finfo({limits}, dtype={self.dtype})"


@dataclass(init=False, repr=False)
class iinfo:
    """The limits of an integer dtype."""

    __module__ = "gotensor"

    dtype: str

    def __init__(self, type: _C.dtype) -> None:
        dtype = _as_dtype(type)
        if dtype not in _INTEGERS:
            raise TypeError(f"iinfo needs an integer dtype, got {dtype}")
        self.dtype, self.bits = dtype._name, 8 * dtype.itemsize
        self.min = -(1 << self.bits - 1) if dtype.is_signed else 0
        self.max = self.min + (1 << self.bits) - 1

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"
