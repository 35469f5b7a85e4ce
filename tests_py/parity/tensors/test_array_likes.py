"""Every kind of data that programs make tensors from, through every way in."""

import array
import collections
import decimal
import enum
import fractions
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import gotensor

MODULES = {"array": array, "decimal": decimal, "fractions": fractions, "pd": pd, "Image": Image}
GRID = np.arange(6.0).reshape(3, 2) + 10
LARGE = [1700000000.5, 1700000001.5]


class WithArray:
    def __array__(self, dtype=None, copy=None):
        return GRID


class WithInterface:
    __array_interface__ = GRID.__array_interface__


class WithDLPack:
    __dlpack__, __dlpack_device__ = GRID.__dlpack__, GRID.__dlpack_device__


class Indexable:
    def __init__(self, *items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, position):
        return self.items[position]


class IteratesOtherwise(Indexable):
    def __iter__(self):
        return reversed(self.items)


class WithFloat:
    def __float__(self):
        return 1.5


class WithIndex:
    def __index__(self):
        return 2


class WithInt:
    def __int__(self):
        return 2


class WithComplex:
    def __complex__(self):
        return 1 + 2j


Level = enum.IntEnum("Level", "LOW HIGH")
Point = collections.namedtuple("Point", "x y")

DATA = """
pd.Series(LARGE)
pd.Series([1, 0, 2])
pd.Series([1, 0, 2], dtype="int32")
pd.Series([1, 0, 2], dtype="uint8")
pd.Series([1.5, 2], dtype="float32")
pd.Series([1.5, 2], dtype="float16")
pd.Series([True, False, True])
pd.Series([1j, 2])
pd.Series([1, 0, 2], index=[2, 0, 1])
pd.Series(LARGE, index=[1, 0])
pd.Series(LARGE, index=[5, 7])
pd.Series(LARGE, index=[0, 7])
pd.Series([1, 2], index=[0, 7])
pd.Series(LARGE, index=["a", "b"])
pd.Series([True, False, True], index=[4, 5, 6])
pd.Series([], dtype="float64")
pd.Series([1, 2.5], dtype=object)
pd.Series([1, 2], dtype="Int32")
pd.Series([1, None], dtype="Int64")
pd.Series([1, 2, 1], dtype="category")
pd.Series(["a", "b"])
pd.Series([[1, 2], [0, 1]])
pd.Series(list(GRID))
pd.Series(pd.to_datetime(["2020-01-01"]))
[pd.Series(LARGE), pd.Series(LARGE)]
[pd.Series(LARGE), pd.Series(LARGE, index=[3, 4])]
pd.DataFrame(GRID)
pd.DataFrame(np.eye(2) + 5)
pd.DataFrame(np.eye(2, dtype=int))
pd.DataFrame(GRID, columns=["a", "b"])
pd.DataFrame(GRID).iloc[1]
[pd.DataFrame(np.eye(2) + 5)]
[[[1.0, 2], [3, 4]], pd.DataFrame(np.eye(2) + 5)]
pd.Index(LARGE)
pd.Index([2, 0], dtype="int16")
pd.RangeIndex(3)
pd.MultiIndex.from_tuples([(0, 1), (1, 1)])
pd.Categorical([2, 1, 2])
pd.Categorical(LARGE)
pd.array([1.5, 2])
np.float64(1.1)
np.float32(1.1)
np.float16(1.1)
np.longdouble(1.5)
np.int8(2)
np.uint8(2)
np.complex64(1 + 2j)
np.complex128(1 + 2j)
np.str_("1")
np.datetime64("2020")
np.timedelta64(2, "s")
np.array(2)
np.array(1.5)
[np.float32(1.1), 2.2]
[np.float64(1.1), 2]
[np.int32(1), np.int8(2)]
[np.int32(1), 2]
[np.uint8(1), np.uint8(0), np.uint8(1)]
[np.bool_(True), np.bool_(False), np.bool_(True)]
[np.float16(1), np.int64(2049)]
[np.array(1), np.array(2)]
[np.array([1]), np.array([2])]
[1, np.array([2])]
GRID
GRID.T
GRID[::-1]
GRID.astype(">f8")
np.matrix(GRID)
[np.matrix(GRID)]
np.ma.array([1.0, 2, 0], mask=[0, 1, 0])
[np.ma.array([1.0, 2, 0], mask=[0, 1, 0])]
np.array([1, 2], dtype=object)
[np.array([1, 2], dtype=object)]
np.array(["1"])
np.zeros(2, dtype="f4,f4")
np.array([1.5, 2], dtype="f4").view("f4,f4")[0]
np.array([True, False, True])
np.array([1, 0, 1], dtype="uint8")
np.array([1, 0, 1], dtype="int16")
np.zeros((0, 2))
[np.zeros((0, 2))]
list(GRID)
[GRID.astype("f4"), GRID]
[GRID[0], [1, 2]]
[GRID[0], GRID[0, :1]]
[np.arange(2), np.arange(2)]
array.array("d", LARGE)
array.array("i", [1, 2])
array.array("B", [1, 0, 1, 1])
range(3)
range(0)
[range(2), range(2)]
collections.deque([1, 2])
collections.deque([[0, 1], [1, 1]])
collections.UserList([1.5, 2])
collections.UserDict({0: 2, 1: 0})
collections.UserDict({0: 1.5, 2: 2.5})
Point(1, 0)
b"\\x01\\x02\\x00\\x01"
[b"\\x01\\x02"]
bytearray([1, 2, 0, 1])
[bytearray([1, 2])]
memoryview(b"\\x01\\x02\\x00\\x01")
memoryview(np.array(LARGE))
memoryview(GRID)
Image.new("L", (2, 2), 7)
{0: 2, 1: 0}
{0: 2, 1: 0}.values()
{1, 2}
(x for x in [1, 2])
"12"
None
[None]
[]
[[], []]
[[], [1]]
[1, [2]]
[True, 2]
[1.7, -1.7]
[2**53 + 1, 0]
[2**63]
[-1, 300]
[float("nan")]
[1e300]
WithArray()
WithInterface()
WithDLPack()
Indexable(1, 2)
Indexable(*np.array(LARGE))
Indexable(Indexable(0, 1), Indexable(1, 1))
IteratesOtherwise(0, 1, 2)
IteratesOtherwise(np.float64(1), 2.0)
WithFloat()
[WithFloat()]
WithIndex()
[WithIndex()]
[WithInt()]
[WithComplex()]
Level.HIGH
[Level.HIGH, Level.LOW]
fractions.Fraction(3, 2)
[fractions.Fraction(3, 2)]
decimal.Decimal("1.5")
[decimal.Decimal("1.5")]
[torch.tensor(1), torch.tensor(2)]
[torch.tensor([1]), torch.tensor([2])]
[torch.tensor(1.5, dtype=torch.float64), 2]
torch.Size([2, 1])
torch.tensor([1, 2]).storage()
""".strip().splitlines()

WAYS = """
torch.tensor(x)
torch.tensor(x, dtype=torch.float64)
torch.tensor(x, dtype=torch.int64)
torch.tensor(x, dtype=torch.bool)
torch.tensor(x, dtype=torch.complex64)
torch.as_tensor(x)
torch.asarray(x)
torch.asarray(x, dtype=torch.float32)
torch.ones(1).new_tensor(x)
torch.ones(1).new(x)
torch.Tensor(x)
torch.DoubleTensor(x)
torch.LongTensor(x)
torch.ByteTensor(x)
torch.arange(9).view(3, 3)[x]
torch.arange(9).view(3, 3)[:, x]
assigned(torch.zeros(3, 3), x, 1)
assigned(torch.zeros(3, 2), ..., x)
assigned(torch.zeros(3, 2), [0, 1], x)
assigned(torch.zeros(2, dtype=torch.int64), 0, x)
torch.utils.data.default_collate([x, x])
torch.utils.data.default_collate(x)
torch.utils.data.default_convert(x)
""".strip().splitlines()


LEGACY = [way for way in WAYS if "Tensor(" in way or ".new(" in way]
# The legacy constructors take these as sizes, and leave the elements unset.
SIZES = {
    "np.int8(2)",
    "np.uint8(2)",
    "np.array(2)",
    "WithIndex()",
    "Level.HIGH",
    "torch.Size([2, 1])",
}


def assigned(tensor, index, value):
    tensor[index] = value
    return tensor


def described(value, unset):
    if isinstance(value, torch.Tensor | gotensor.Tensor):
        return str(value.dtype), tuple(value.shape), None if unset else repr(value.tolist())
    if isinstance(value, list | tuple | collections.deque):
        return type(value).__name__, [described(item, unset) for item in value]
    if isinstance(value, dict):
        return {key: described(item, unset) for key, item in value.items()}
    return type(value).__name__


def outcome(library, way, data):
    scope = globals() | MODULES | {"torch": library}
    scope["x"] = eval(data, scope)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return described(eval(way, scope), data in SIZES and way in LEGACY)
        except Exception as error:
            return next(c for c in type(error).__mro__ if c.__module__ == "builtins")


# PyTorch drops an imaginary part or an item, or reads a record or bytes as a row. gotensor raises.
REFUSED = {
    "np.complex64(1 + 2j)", "np.complex128(1 + 2j)", "[[], [1]]", '[b"\\x01\\x02"]',
    'np.array([1.5, 2], dtype="f4").view("f4,f4")[0]',
}  # fmt: skip
# PyTorch refuses these in some ways. gotensor takes them there as the plain data beside them.
ACCEPTED = {
    "np.float32(1.1)": "float(np.float32(1.1))",
    "np.float16(1.1)": "float(np.float16(1.1))",
    "np.longdouble(1.5)": "1.5",
    "np.complex64(1 + 2j)": "1 + 2j",
    "[np.float32(1.1), 2.2]": "[1.1, 2.2]",
    "[np.float16(1), np.int64(2049)]": "[1.0, 2049]",
    "[np.bool_(True), np.bool_(False), np.bool_(True)]": "[True, False, True]",
    "[np.uint8(1), np.uint8(0), np.uint8(1)]": "[True, False, True]",
    'pd.Series([1, 0, 2], dtype="uint8")': "[True, False, True]",
    'np.array([1, 0, 1], dtype="uint8")': "[True, False, True]",
    "[np.array(1), np.array(2)]": "[1, 2]",
    "[1, np.array([2])]": "[1, 2]",
    "[np.matrix(GRID)]": "[GRID]",
    '[GRID.astype("f4"), GRID]': "[GRID, GRID]",
    "np.ma.array([1.0, 2, 0], mask=[0, 1, 0])": "[1, 2, 0]",
    "WithIndex()": "2",
    "[WithIndex()]": "[2]",
    "[torch.tensor(1.5, dtype=torch.float64), 2]": "[1.5, 2]",
    "torch.tensor([1, 2]).storage()": "[1, 2]",
}


@pytest.mark.parametrize("data", DATA)
def test_data_gives_pytorch_s_tensor_or_an_error(data):
    for way in WAYS:
        ours, theirs = outcome(gotensor, way, data), outcome(torch, way, data)
        if isinstance(ours, type):
            assert isinstance(theirs, type) or data in REFUSED, way
        elif isinstance(theirs, type):
            assert data in ACCEPTED, way
            assert ours == outcome(torch, way, ACCEPTED[data]), way
        else:
            assert ours == theirs, way


@pytest.mark.parametrize("data", [data for data in DATA if "pd." in data])
def test_constructors_refuse_pandas_data_with_pytorch_s_errors(data):
    for way in WAYS[:14]:
        assert outcome(gotensor, way, data) == outcome(torch, way, data), way
