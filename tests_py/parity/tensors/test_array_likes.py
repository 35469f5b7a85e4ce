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

# Before each kind of data is a mark for each of WAYS: a dot where gotensor must give a value, and
# elsewhere the first letter of the exception that it must raise.
ERRORS = {
    cls.__name__[0]: cls
    for cls in (IndexError, KeyError, NotImplementedError, RuntimeError, TypeError, ValueError)
}
TABLE = """
.............RIIITTTT.. pd.Series(LARGE)
.................TTTT.. pd.Series([1, 0, 2])
.................TTTT.. pd.Series([1, 0, 2], dtype="int32")
.................TTTT.. pd.Series([1, 0, 2], dtype="uint8")
.................TTTT.. pd.Series([1.5, 2], dtype="float32")
.................TTTT.. pd.Series([1.5, 2], dtype="float16")
.................TTTT.. pd.Series([True, False, True])
.TT....TTTTTTTTTTTTTT.. pd.Series([1j, 2])
.................TTTT.. pd.Series([1, 0, 2], index=[2, 0, 1])
.............RIIITTTT.. pd.Series(LARGE, index=[1, 0])
VVVVVVVVVVVVVVVVVTTTTK. pd.Series(LARGE, index=[5, 7])
K....KK......RKKKTTTTK. pd.Series(LARGE, index=[0, 7])
K....KK.......KKKTTTTK. pd.Series([1, 2], index=[0, 7])
VVVVVVVVVVVVVVVVVTTTTK. pd.Series(LARGE, index=["a", "b"])
VVVVVVVVVVVVVVVVVTTTTK. pd.Series([True, False, True], index=[4, 5, 6])
.................TTTTK. pd.Series([], dtype="float64")
.................TTTT.. pd.Series([1, 2.5], dtype=object)
.................TTTT.. pd.Series([1, 2], dtype="Int32")
RTTTTRRTTTTTTTRRRTTTTR. pd.Series([1, None], dtype="Int64")
.................TTTT.. pd.Series([1, 2, 1], dtype="category")
VVVVVVVVVVVVVVTVTTTTT.. pd.Series(["a", "b"])
.................TTTT.. pd.Series([[1, 2], [0, 1]])
..............IIITTTT.. pd.Series(list(GRID))
RTTTTRRTTTTTTTRRRTTTTT. pd.Series(pd.to_datetime(["2020-01-01"]))
.............RIIITTTTT. [pd.Series(LARGE), pd.Series(LARGE)]
K....KK......RVKVTTTTT. [pd.Series(LARGE), pd.Series(LARGE, index=[3, 4])]
KVVVVKKVVVVVVV.K.TTTTT. pd.DataFrame(GRID)
TTTTTTTTTTTTTT.T.TTTTT. pd.DataFrame(np.eye(2) + 5)
TTTTTTTTTTTTTT.T.TTTTT. pd.DataFrame(np.eye(2, dtype=int))
VVVVVVVVVVVVVVVVVTTTTK. pd.DataFrame(GRID, columns=["a", "b"])
..............IIITTTT.. pd.DataFrame(GRID).iloc[1]
TTTTTTTTTTTTTTTTTTTTTT. [pd.DataFrame(np.eye(2) + 5)]
TTTTTTTTTTTTTTTTTTTTTT. [[[1.0, 2], [3, 4]], pd.DataFrame(np.eye(2) + 5)]
.............RIIITTTT.. pd.Index(LARGE)
.................TTTT.. pd.Index([2, 0], dtype="int16")
.................TTTT.. pd.RangeIndex(3)
.................TTTT.. pd.MultiIndex.from_tuples([(0, 1), (1, 1)])
.................TTTT.. pd.Categorical([2, 1, 2])
.............RIIITTTT.. pd.Categorical(LARGE)
.................TTTT.. pd.array([1.5, 2])
.........TTTTTIII....I. np.float64(1.1)
.........TTTTTIII....I. np.float32(1.1)
.........TTTTTIII....I. np.float16(1.1)
T.TT.TT..TTTTTIIITTTTIT np.longdouble(1.5)
.....................I. np.int8(2)
.....................I. np.uint8(2)
.TT....TTTTTTTIIIRRR.I. np.complex64(1 + 2j)
.TT....TTTTTTTIIIRRR.I. np.complex128(1 + 2j)
TTTTTTTTTTTTTTTTTTTT... np.str_("1")
TTTTTTTTTTTTTTIIITTTTIT np.datetime64("2020")
TTTTTTTTTTTTTTIIITTTTIT np.timedelta64(2, "s")
.................TTT.I. np.array(2)
.................TTT.I. np.array(1.5)
.................TTT... [np.float32(1.1), 2.2]
.................TTT... [np.float64(1.1), 2]
.................TTT... [np.int32(1), np.int8(2)]
.................TTT... [np.int32(1), 2]
.................TTT... [np.uint8(1), np.uint8(0), np.uint8(1)]
.................TTT... [np.bool_(True), np.bool_(False), np.bool_(True)]
.............RIIITTT... [np.float16(1), np.int64(2049)]
.................TTT... [np.array(1), np.array(2)]
.................TTT... [np.array([1]), np.array([2])]
.................TTT... [1, np.array([2])]
..............IIITTT... GRID
..............IIITTT... GRID.T
VVVVVVVVVVVVVVVVVTTTV.V GRID[::-1]
VVVVVVVVVVVVVVVVVTTTVVV GRID.astype(">f8")
..............IIITTT... np.matrix(GRID)
..............IIITTT... [np.matrix(GRID)]
.................TTT... np.ma.array([1.0, 2, 0], mask=[0, 1, 0])
..TT........TT.T.TTT... [np.ma.array([1.0, 2, 0], mask=[0, 1, 0])]
TTTTTTTTTTTTTTTTTTTTTT. np.array([1, 2], dtype=object)
T....TT.......TTTTTTTT. [np.array([1, 2], dtype=object)]
TTTTTTTTTTTTTTTTTTTTT.. np.array(["1"])
TTTTTTTTTTTTTTTTTTTTTTT np.zeros(2, dtype="f4,f4")
TTTTTTTTTTTTTTTTTTTTTTT np.array([1.5, 2], dtype="f4").view("f4,f4")[0]
.................TTT... np.array([True, False, True])
.................TTT... np.array([1, 0, 1], dtype="uint8")
.................TTT... np.array([1, 0, 1], dtype="int16")
.................TTT.I. np.zeros((0, 2))
.................TTT... [np.zeros((0, 2))]
..............IIITTT... list(GRID)
..............IIITTT... [GRID.astype("f4"), GRID]
..............IIITTT... [GRID[0], [1, 2]]
VVVVVVVVVVVVVVIVITTT.R. [GRID[0], GRID[0, :1]]
.................TTT... [np.arange(2), np.arange(2)]
.............RIIITTTV.. array.array("d", LARGE)
.................TTT... array.array("i", [1, 2])
.................TTT... array.array("B", [1, 0, 1, 1])
.................TTT... range(3)
.................TTT.I. range(0)
.................TTT... [range(2), range(2)]
.................TTT... collections.deque([1, 2])
.................TTT... collections.deque([[0, 1], [1, 1]])
.................TTT... collections.UserList([1.5, 2])
.................TTT... collections.UserDict({0: 2, 1: 0})
K....KK.......KKKTTT... collections.UserDict({0: 1.5, 2: 2.5})
.................TTT... Point(1, 0)
TTTTTT..TTTTTTTTTTTT.T. b"\\x01\\x02\\x00\\x01"
RTTTTRRTTTTTTTTRTTTT... [b"\\x01\\x02"]
.................TTT... bytearray([1, 2, 0, 1])
.................TTT... [bytearray([1, 2])]
.................TTT... memoryview(b"\\x01\\x02\\x00\\x01")
.............RIIITTT... memoryview(np.array(LARGE))
VVVVVV..VVVVVVVVVTTTNNN memoryview(GRID)
RTTTTRRTTTTTTTIIITTTTT. Image.new("L", (2, 2), 7)
RTTTTRRTTTTTTTIIITTT.R. {0: 2, 1: 0}
RTTTTRRTTTTTTTIIITTTTT. {0: 2, 1: 0}.values()
RTTTTRRTTTTTTTIIITTTTT. {1, 2}
RTTTTRRTTTTTTTIIITTTTT. (x for x in [1, 2])
TTTTTTTTTTTTTTTTTTTT... "12"
RTTTTRRTTTTTTT...TTTTT. None
RTTTTRRTTTTTTT.R.TTTTT. [None]
.................TTT.I. []
.................TTT... [[], []]
VVVVVVVVVVVVVV.V.TTT.R. [[], [1]]
TTTTTTTTTTTTTT.T.TTT.T. [1, [2]]
.................TTT... [True, 2]
.............R...TTT... [1.7, -1.7]
.............RIIITTT... [2**53 + 1, 0]
V.V..VV.....VVVVVTTTVV. [2**63]
.............RIIITTT... [-1, 300]
..R.........RRRRRTTT... [float("nan")]
..R.........RRRRRTTT... [1e300]
RTTTTRRTTTTTTTIIITTTTT. WithArray()
RTTTTRRTTTTTTTIIITTTTT. WithInterface()
.........TTTTTIIITTTTT. WithDLPack()
.................TTTT.. Indexable(1, 2)
.............RIIITTTT.. Indexable(*np.array(LARGE))
.................TTTTT. Indexable(Indexable(0, 1), Indexable(1, 1))
.................TTTT.. IteratesOtherwise(0, 1, 2)
.................TTTT.. IteratesOtherwise(np.float64(1), 2.0)
R.TT.RR..TTTTTIIITTTTT. WithFloat()
R.TT.RR.....TTRRRTTTTT. [WithFloat()]
....................TT. WithIndex()
.................TTTTT. [WithIndex()]
RTTTTRRTTTTTTTRRRTTTTT. [WithInt()]
RTTT.RRTTTTTTTRRRTTTTT. [WithComplex()]
.....................T. Level.HIGH
.................TTT... [Level.HIGH, Level.LOW]
R.TT.RR..TTTTTIIITTTTT. fractions.Fraction(3, 2)
R.TT.RR.....TTRRRTTTTT. [fractions.Fraction(3, 2)]
R.TT.RR..TTTTTIIITTTTT. decimal.Decimal("1.5")
R.TT.RR.....TTRRRTTTTT. [decimal.Decimal("1.5")]
.................TTT... [torch.tensor(1), torch.tensor(2)]
.................TTT... [torch.tensor([1]), torch.tensor([2])]
..............I.ITTT.T. [torch.tensor(1.5, dtype=torch.float64), 2]
.................TTT... torch.Size([2, 1])
.........RRR.R...TTTT.. torch.tensor([1, 2]).storage()
""".strip().splitlines()
DATA = {data: marks for marks, data in (row.split(" ", 1) for row in TABLE)}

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
# In some ways both libraries refuse these, but with different classes of exception.
OTHER_CLASS = {
    "pd.Series(LARGE, index=[5, 7])",
    'pd.Series(LARGE, index=["a", "b"])',
    "pd.Series([True, False, True], index=[4, 5, 6])",
    'pd.Series(["a", "b"])',
    "[pd.Series(LARGE), pd.Series(LARGE, index=[3, 4])]",
    'pd.DataFrame(GRID, columns=["a", "b"])',
    "np.complex64(1 + 2j)",
    'np.timedelta64(2, "s")',
    "[np.float16(1), np.int64(2049)]",
    "[np.matrix(GRID)]",
    '[GRID.astype("f4"), GRID]',
    '[b"\\x01\\x02"]',
    "memoryview(GRID)",
}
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
    for way, mark in zip(WAYS, DATA[data], strict=True):
        ours, theirs = outcome(gotensor, way, data), outcome(torch, way, data)
        assert isinstance(ours, type) == (mark != "."), way
        if isinstance(ours, type):
            assert ours is ERRORS[mark], way
            if isinstance(theirs, type):
                assert ours is theirs or data in OTHER_CLASS, way
            else:
                assert data in REFUSED, way
        elif isinstance(theirs, type):
            assert data in ACCEPTED, way
            assert ours == outcome(torch, way, ACCEPTED[data]), way
        else:
            assert ours == theirs, way


@pytest.mark.parametrize("data", [data for data in DATA if "pd." in data])
def test_constructors_refuse_pandas_data_with_pytorch_s_errors(data):
    for way in WAYS[:14]:
        assert outcome(gotensor, way, data) == outcome(torch, way, data), way


def test_asarray_sets_requires_grad_on_a_leaf_itself():
    def outcome(library):
        leaf = library.ones(2, requires_grad=True)
        pairs = [(t, library.asarray(t, requires_grad=False)) for t in (leaf * 2, leaf)]
        return [(result is t, result.requires_grad, t.requires_grad) for t, result in pairs]

    assert outcome(gotensor) == outcome(torch)
