"""What the transform classes share: their printed form, and their draws."""

from __future__ import annotations

from enum import Enum
from numbers import Number
from typing import Any

import gotensor
from gotensor.nn import Module


class Transform(Module):
    """Prints the attributes that `_shown` names."""

    _shown = ""

    def extra_repr(self) -> str:
        values = {name: getattr(self, name) for name in self._shown.split()}
        return ", ".join(f"{k}={v.value if isinstance(v, Enum) else v}" for k, v in values.items())


# Draws come from the CPU's generator whatever the default device, since a worker has its own.
def chance() -> float:
    return gotensor.rand(1, device="cpu").item()


def uniform(low: float, high: float) -> float:
    return gotensor.empty(1, device="cpu").uniform_(low, high).item()


def up_to(last: int) -> int:
    return int(gotensor.randint(0, last + 1, (1,), device="cpu"))


def interval(name: str, value: Any, middle: float = 0) -> list[float]:
    """The bounds that a pair gives, or that one number gives as a distance from the middle."""
    distance: Any = value
    bounds = [middle - distance, middle + distance] if isinstance(value, Number) else list(value)
    if len(bounds) != 2 or bounds[0] > bounds[1]:
        raise ValueError(f"{name} must be a number of at least 0, or (min, max), got {value!r}")
    return [float(bound) for bound in bounds]
