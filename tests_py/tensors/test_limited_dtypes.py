"""Unsigned integers and float8, where PyTorch's CPU has no operator to compare with."""

import numpy as np
import pytest

import gotensor

UNSIGNED = ["uint16", "uint32", "uint64"]
FLOAT8 = [f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")]
# Each expression for tensors, and the same for arrays.
ORDERED = {
    "x.sort().values": "np.sort(x)",
    "x.argsort(stable=True)": "np.argsort(x, stable=True)",
    "x.topk(2).values": "np.sort(x)[:, :-3:-1]",
    "x.amax(0)": "x.max(0)",
    "x.min()": "x.min()",
    "x.argmax(1)": "x.argmax(1)",
    "x.min(1).values": "x.min(1)",
    "x.median(1).values": "np.sort(x)[:, 4]",
    "x.unique()": "np.unique(x)",
    "x.cumsum(1)": "x.cumsum(1, np.int64)",
    "x * y + x - y": "x * y + x - y",
    "T.where(x == y, x, ~y)": "np.where(x == y, x, ~y)",
    "x.double() + x.flip(0)[[0, 1, 1]].double()": "x.astype(float) + x[::-1][[0, 1, 1]]",
    "x.index_add(0, T.arange(3, device=x.device), y)": "x + y",
    "x[:1].scatter_reduce(0, x.long() * 0, y, 'amax')[0]": "np.maximum(x[0], y.max(0))",
}
# These are refused for uint64 on a GPU.
SIGNED_IN_CUDA = {
    "x < y": "x < y",
    "x >= 40000": "x >= 40000",
    "T.maximum(x, y)": "np.maximum(x, y)",
    "x.clamp(5, 40000)": "x.clip(5, 40000)",
    "x // y": "x // y",
    "x % y": "x % y",
    "x >> 3": "x >> 3",
    "x.abs()": "x",
    "x.sign()": "np.sign(x)",
    "T.gcd(x, y)": "np.gcd(x, y)",
    "x.cummax(1).values": "np.maximum.accumulate(x, 1)",
    "T.searchsorted(x[0].sort().values, y)": "np.searchsorted(np.sort(x[0]), y)",
}


@pytest.mark.parametrize("name", UNSIGNED)
@pytest.mark.parametrize(("call", "oracle"), (ORDERED | SIGNED_IN_CUDA).items())
def test_unsigned_integers_use_their_top_bit(call, oracle, name, device):
    x, y = np.random.default_rng(0).integers(1, np.iinfo(name).max, (2, 3, 9), name, True)
    tensors = {"x": gotensor.tensor(x, device=device), "y": gotensor.tensor(y, device=device)}
    if name == "uint64" and device != "cpu" and call in SIGNED_IN_CUDA:
        with pytest.raises(NotImplementedError, match="kernel for uint64"):
            eval(call, {"T": gotensor, **tensors})
    else:
        result = eval(call, {"T": gotensor, **tensors}).cpu().numpy()
        np.testing.assert_array_equal(result, eval(oracle), strict=True)


def test_python_ints_reach_the_top_of_uint64():
    top = 2**64 - 1
    x = gotensor.tensor([top, 2**63 + 1, 5], dtype=gotensor.uint64)
    assert x.tolist() == [top, 2**63 + 1, 5] and x[0].item() == int(x[0]) == top
    assert (x == top).tolist() == [True, False, False] and x.clone().fill_(top)[2].item() == top
    with pytest.raises(OverflowError, match="doesn't fit in int64"):
        x.long().lt(top)
    with pytest.raises(ValueError, match="64 bits"):
        gotensor.ones(x[0])


@pytest.mark.parametrize("first", ["uint8", "int8", "int32", "float16", "complex64", *UNSIGNED])
@pytest.mark.parametrize("second", ["uint8", "int16", "int64", "float32", *UNSIGNED])
def test_arithmetic_with_an_array_promotes_as_numpy_does(first, second):
    result = gotensor.ones(1, dtype=getattr(gotensor, first)) * np.ones(1, second)
    assert result.numpy().dtype == np.result_type(first, second)


@pytest.mark.parametrize("name", [*FLOAT8, "complex32"])
def test_narrow_floats_move_and_select_exactly(name, device):
    values = gotensor.tensor([[1, 2, 0.5], [4, 8, 0.25]], device=device)
    x, mask = values.to(getattr(gotensor, name)), values > 1

    def rearranged(t):
        return gotensor.cat([t.T[[2, 0]].T, gotensor.where(mask, t, t.flip(0)), t * t], 1)

    assert rearranged(x).tolist() == rearranged(values).tolist()


@pytest.mark.parametrize("name", FLOAT8)
def test_float8_calculates_in_float32_and_rounds_once(name, device):
    x = gotensor.tensor([0.25, 0.5, 4, 0.125], device=device).to(getattr(gotensor, name))
    for call in (lambda t: t.cumsum(0), lambda t: t.cumprod(0), gotensor.sum, gotensor.exp):
        assert call(x).tolist() == call(x.float()).to(x.dtype).tolist()


@pytest.mark.parametrize("name", ["qint8", "quint4x2", "bits16", "int4", "float4_e2m1fn_x2"])
def test_a_dtype_that_is_only_a_name_makes_no_tensor(name):
    dtype = getattr(gotensor, name)
    for make in (gotensor.ones(2).to, gotensor.ones(2).view, lambda d: gotensor.ones(2, dtype=d)):
        with pytest.raises(NotImplementedError, match=f"dtype {name} are not supported"):
            make(dtype)
