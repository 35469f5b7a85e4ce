"""The Python numbers that stood where 0-dim tensors do today."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.legacy import _releases


class _AlsoTensor:
    """A number that has a 0-dim tensor's methods too, and so has what is computed from it.

    Programs from the turn to 0.4 show the signs of 0.3, and yet write `mask.sum().float()`.
    """

    __slots__ = ()

    def __getattr__(self: Any, name: str) -> Any:
        if name.startswith("_") or not hasattr(Tensor, name):
            raise AttributeError(f"{type(self.real).__name__!r} object has no attribute {name!r}")
        return getattr(gotensor.tensor(self.real), name)

    def __reduce__(self: Any) -> Any:
        return type(self.real), (self.real,)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__reduce__()


def _passing_on(base: type, name: str) -> Any:
    def operate(self: Any, other: Any) -> Any:
        # An int's own method would leave a float to the other operand's, which gives a plain one.
        is_mixed = base is int and isinstance(other, float)
        result = getattr(float(self) if is_mixed else self.real, name)(other)
        return _CLASSES[type(result)](result) if type(result) in _CLASSES else result

    return operate


_OPERATORS = [f"__{r}{name}__" for name in ("add", "sub", "mul", "truediv") for r in ("", "r")]
_CLASSES: dict[type, type] = {
    base: type(base.__name__, (_AlsoTensor, base), {n: _passing_on(base, n) for n in _OPERATORS})
    for base in (int, float)
}


def number(value: Any) -> Any:
    """A number for the program. A release that the user named is followed exactly."""
    if _releases.chosen.source == "user" or type(value) not in _CLASSES:
        return value
    return _CLASSES[type(value)](value)
