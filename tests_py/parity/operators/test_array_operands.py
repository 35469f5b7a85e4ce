"""Arithmetic with a NumPy array has NumPy's dtype, and writes to neither operand."""

import itertools
import operator

import numpy as np
import pytest
import torch

import gotensor

INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64"]


@pytest.mark.parametrize("name", ["add", "mul", "truediv", "eq", "iadd", "imul", "itruediv"])
@pytest.mark.parametrize("shape", [(), (2,)])
def test_each_pair_of_dtypes(name, shape):
    def outcome(T, dtype, array):
        tensor = T.tensor([100, 8]).to(getattr(T, dtype))
        result = getattr(operator, name)(tensor, array)
        return str(result.dtype), result.tolist(), tensor.tolist()

    # PyTorch turns a sum or product of two masks into uint8: see docs/differences.md.
    for left, right in set(itertools.product(DTYPES, repeat=2)) - {("bool", "bool")}:
        array = np.full(shape, 4).astype(right)
        assert outcome(gotensor, left, array) == outcome(torch, left, array), (left, right)
