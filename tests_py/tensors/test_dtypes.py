"""The ten dtypes: promotion and conversion."""

import itertools
import math

import numpy as np
import pytest

import gotensor
from support.kinds import DTYPES


def one(name, *shape):
    return gotensor.ones(shape, dtype=getattr(gotensor, name))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (one("bool", 1), one("bool", 1), "bool"),
        (one("bool", 1), one("uint8", 1), "uint8"),
        (one("uint8", 1), one("int8", 1), "int16"),
        (one("int64", 1), one("float16", 1), "float16"),
        (one("float16", 1), one("bfloat16", 1), "float32"),
        (one("float32", 1), one("float64", 1), "float64"),
        # A 0-dim tensor, and even more so a number, counts only if it is of a higher kind.
        (one("float16", 1), one("float64"), "float16"),
        (one("int8", 1), one("int64"), "int8"),
        (one("int8", 1), one("float64"), "float64"),
        (one("int8"), one("int64"), "int64"),
        (one("uint8", 1), 5, "uint8"),
        (one("float16"), 0.5, "float16"),
        (one("int64", 1), 0.5, "float32"),
        (one("bool", 1), 5, "int64"),
        (one("bool", 1), True, "bool"),
    ],
)
def test_operands_promote(left, right, expected):
    results = {(left * right).dtype, (right + left).dtype, gotensor.result_type(left, right)}
    assert results == {getattr(gotensor, expected)}


def test_arithmetic_follows_promote_types_for_every_pair():
    for a, b in itertools.product(DTYPES.values(), repeat=2):
        product = gotensor.tensor([0, 1], dtype=a) * gotensor.tensor([1, 1], dtype=b)
        assert product.dtype is gotensor.promote_types(a, b) is gotensor.promote_types(b, a)
        assert product.tolist() == [0, 1]


def test_some_operators_change_the_kind():
    small = gotensor.tensor([100, 100], dtype=gotensor.int8)
    assert (small.sum().item(), small.sum().dtype) == (200, gotensor.int64)
    assert (small / small).dtype is small.sqrt().dtype is gotensor.float32
    assert (small // small).dtype is gotensor.int8
    assert (small < 0.5).dtype is gotensor.bool


def test_in_place_keeps_the_dtype_and_refuses_a_higher_kind():
    assert one("float16", 1).add_(one("float64", 1)).dtype is gotensor.float16
    target = one("int32", 1)
    with pytest.raises(RuntimeError, match="int32"):
        target += 0.5
    assert target.item() == 1


@pytest.mark.parametrize("source", ["uint8", "int16", "int64", "float16", "float32", "float64"])
def test_conversions_agree_with_numpy(source):
    values = np.array([0, 1, 2.75, 100, 127.5]).astype(source)
    for target in ("bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64"):
        converted = gotensor.tensor(values).to(getattr(gotensor, target))
        np.testing.assert_array_equal(converted.numpy(), values.astype(target), strict=True)


def test_the_half_types_round_to_nearest_even(device):
    values = gotensor.tensor([257, 259, 2049, 2051, 70000.0], device=device)
    assert values.half().tolist() == [257, 259, 2048, 2052, math.inf]
    assert values.bfloat16().tolist() == [256, 260, 2048, 2048, 70144]


def test_the_half_types_accumulate_in_float32(device):
    assert gotensor.ones(4096, dtype=gotensor.float16, device=device).sum().item() == 4096


def test_integers_wrap_and_keep_all_64_bits(device):
    assert (gotensor.tensor([250], dtype=gotensor.uint8, device=device) + 10).item() == 4
    assert (gotensor.tensor([2**62], device=device) + 1).item() == 2**62 + 1


def test_items_are_pythons_own_numbers():
    types = [type(gotensor.ones(1, dtype=dtype).item()) for dtype in DTYPES.values()]
    assert types == [bool] + [int] * 5 + [float] * 4


def test_a_dtype_describes_itself():
    assert [dtype.itemsize for dtype in DTYPES.values()] == [1, 1, 1, 2, 4, 8, 2, 2, 4, 8]
    assert [dtype.is_floating_point for dtype in DTYPES.values()] == [False] * 6 + [True] * 4
    assert [dtype.is_signed for dtype in DTYPES.values()] == [False] * 2 + [True] * 8
    assert str(gotensor.long) == "torch.int64"
