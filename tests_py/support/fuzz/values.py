"""The names that a generated call uses."""

import copy  # noqa: F401
import math
import operator  # noqa: F401
import pickle  # noqa: F401

import numpy as np  # noqa: F401

import gotensor as g
from gotensor import _C as C  # noqa: F401
from gotensor.cuda import _on_cpu
from support.fuzz.checkpoints import load_damaged  # noqa: F401

inf, nan = math.inf, math.nan
_on_cpu.enable()  # A second device, that needs no compiler.

_FILLS = {
    "unit": [0.3, 0.9, 0.1, 0.5, 0.7, 0.2, 0.8],
    "index": [0, 1, 1, 0, 1],
    "mixed": [2, -1, 0, 3, 1, -2, 5],
    "zero": [0],
    "one": [1],
    "far": [1, 2**31, -(2**40), 2**62, -(2**63), 0],
    "odd": [nan, 1, inf, -inf, 0, 1e38, -1e300],
}
_POOLS = {}


def t(shape, dtype, fill):
    """A new tensor of repeating values."""
    if (dtype, fill) not in _POOLS:
        values = g.tensor(_FILLS[fill], dtype=g.float64).repeat(20_000)
        _POOLS[dtype, fill] = values.to(getattr(g, dtype))
    return _POOLS[dtype, fill][: math.prod(shape)].view(shape).clone()


def lazy(tensor):
    return tensor.free_memory_()


def dropped(tensor):
    with g.recompute():
        return tensor.clone().drop_()


def shrunk(tensor):
    """The tensor, over a storage that no longer holds it."""
    tensor.untyped_storage().resize_(tensor.nbytes // 2)
    return tensor


def assign(tensor, name, value):
    setattr(tensor, name, value)
    return tensor


def twice(function, tensor):
    """Calls a function that uses its argument in several places."""
    return function(tensor), tensor


def traced(function, tensor):
    graph = g.trace(function, frozen=True)
    graph(tensor)
    return graph(tensor)


def recomputed(function, tensor):
    with g.recompute():
        result = function(tensor)
    return result.drop_() if isinstance(result, g.Tensor) else result


def looped():
    """A list that contains itself."""
    items = [1]
    items.insert(0, items)
    return items


def nested(depth):
    return [nested(depth - 1)] if depth else 1


def doubling(depth):
    """A few lists that stand for 2**depth numbers."""
    return [doubling(depth - 1)] * 2 if depth else 1


class Changing:
    """A number that empties or lengthens the list that it is in, when it is read."""

    def __init__(self, grows):
        self.grows, self.items = grows, [1, self, 2, [3], self]

    def __index__(self):
        self.items[:] = self.items * 2 if self.grows and len(self.items) < 100 else []
        return 1

    def __float__(self):
        return float(self.__index__())


class Lying:
    """A sequence that claims a length, and holds three items: numbers, or itself."""

    def __init__(self, length, holds_itself):
        self.length, self.holds_itself = length, holds_itself

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return [self if self.holds_itself else 1][index // 3]
