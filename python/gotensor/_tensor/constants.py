"""The Python side of dtype, layout, memory_format and device."""

from __future__ import annotations

import _thread

from gotensor import _C
from gotensor._tensor.extend import extends

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


@extends(_C.dtype, _C.layout, _C.memory_format, _C.device)
class _Immutable:
    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} can't be changed")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"a {type(self).__name__} can't be changed")


@extends(_C.dtype, _C.layout, _C.memory_format)
class _Named:
    _name: str

    def __repr__(self) -> str:
        # Programs compare and parse this text, so it is PyTorch's.
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


_PARTS = {_C.complex32: _C.float16, _C.complex64: _C.float32, _C.complex128: _C.float64}


@extends(_C.dtype)
class _DType:
    def to_real(self: Any) -> Any:
        """The dtype of a complex dtype's parts, and any other itself."""
        return _PARTS.get(self, self)

    def to_complex(self: Any) -> Any:
        """The smallest complex dtype that holds this one."""
        wholes = {part: whole for whole, part in _PARTS.items()}
        return wholes.get(self.to_real(), _C.complex64)


# For each thread, the default devices that its `with device:` blocks have replaced.
_replaced = _thread._local()


@extends(_C.device)
class _Device:
    type: str
    index: int | None

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if "device" in kwargs:
            args = (kwargs.pop("device"), *args)
        return _C._device(*args, **kwargs)

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _C.device, (self.type,) if self.index is None else (self.type, self.index)

    def __enter__(self: Any) -> Any:
        previous = _C._thread_default_device()
        _C.set_default_device(self)
        vars(_replaced).setdefault("devices", []).append(previous)
        return self

    def __exit__(self, *exception: object) -> None:
        _C.set_default_device(_replaced.devices.pop())
