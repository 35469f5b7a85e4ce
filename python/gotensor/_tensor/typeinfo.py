"""The limits of each dtype."""

from __future__ import annotations

from dataclasses import dataclass

from gotensor import _C

# The bits of the fraction, and the greatest exponent.
_FLOAT_FORMATS = {
    _C.float16: (10, 15),
    _C.bfloat16: (7, 127),
    _C.float32: (23, 127),
    _C.float64: (52, 1023),
}


@dataclass(init=False, repr=False)
class finfo:
    """The limits of a floating-point dtype, by default the default one."""

    dtype: str

    def __init__(self, type: _C.dtype | None = None) -> None:
        dtype = _C.get_default_dtype() if type is None else _C.promote_types(type, type)
        dtype = dtype.to_real()
        if dtype not in _FLOAT_FORMATS:
            raise TypeError(f"finfo needs a floating-point dtype, got {dtype}: use iinfo")
        fraction, exponent = _FLOAT_FORMATS[dtype]
        self.dtype, self.bits = dtype._name, 8 * dtype.itemsize
        self.eps = 2.0**-fraction
        self.max = (2 - self.eps) * 2.0**exponent
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - exponent)
        self.resolution = 10.0 ** -(len(str(2**fraction)) - 1)

    def __repr__(self) -> str:
        names = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        limits = ", ".join(f"{name}={getattr(self, name):g}" for name in names)
        return f"finfo({limits}, dtype={self.dtype})"


@dataclass(init=False, repr=False)
class iinfo:
    """The limits of an integer dtype."""

    dtype: str

    def __init__(self, type: _C.dtype) -> None:
        dtype = _C.promote_types(type, type)
        if dtype.is_floating_point or dtype.is_complex or dtype is _C.bool:
            raise TypeError(f"iinfo needs an integer dtype, got {dtype}")
        self.dtype, self.bits = dtype._name, 8 * dtype.itemsize
        self.min = -(1 << self.bits - 1) if dtype.is_signed else 0
        self.max = self.min + (1 << self.bits) - 1

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"
