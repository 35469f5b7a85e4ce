"""Pointwise calls and factories that are long enough for vector code, with a remainder."""

import numpy as np
import pytest
import torch

import gotensor

LENGTH = 4099


def outcome(T, code, dtype):
    T.manual_seed(0)
    D = getattr(T, dtype)
    draws = np.random.default_rng(0).normal(size=(4, LENGTH))
    if D.is_complex:
        draws = draws[:2] + 1j * draws[2:]
    elif not D.is_floating_point:
        draws = (draws * 30).astype(np.int8)
    a, b = (T.tensor(values).to(D) for values in draws[:2])

    def gradients(f):
        leaves = [x.clone().requires_grad_() for x in (a, b)]
        found = T.autograd.grad(f(*leaves), leaves, a.flip(0), allow_unused=True)
        return T.stack([x for x in found if x is not None])

    names = {"T": T, "F": T.nn.functional, "D": D, "n": LENGTH, "gradients": gradients}
    edges = T.tensor([0, -0.0, 1, -1, T.inf, -T.inf, T.nan]).to(D)
    result = eval(code, names | {"a": a, "b": b, "edges": edges})
    return str(result.dtype).split(".")[1], np.array(result.tolist())


def cases(table):
    lines = [line.split(": ", 1) for line in table.strip().splitlines()]
    return [(c, d) for dtypes, codes in lines for d in dtypes.split() for c in codes.split("; ")]


EXACT = """
float32 float64 bfloat16 float16: T.nextafter(a, b); a.nextafter_(b[:1]); F.threshold_(a, 0.1, 2.3)
float32 float64 bfloat16 float16: a.clamp_(-0.3, 0.7); a * 0.1; a / 0.3; -a; a.floor(); T.fill(a, 2)
float32 float64 bfloat16 float16: a.square_()
float32 float64 bfloat16 float16: edges[:, None].nextafter(edges)
float32 float64: a.round_(decimals=2); (a * 999).round(decimals=-1); T.complex(a, b)
float32 float64: (a / b.relu()).nan_to_num_()
float32 float64: (a * 1e12).long(); (a * 1e3).long(); (a * 1e3).short(); a.relu().bool(); a.cfloat()
float32 float64: a.cdouble()
float32 float64: T.arange(-7, 3 * n, 3, dtype=D); T.linspace(-1, 2, n, dtype=D)
float32 float64: T.linspace(3, 1, n + 1, dtype=D)
float32 float64: T.cat([T.poisson(a.abs() * 12), T.rand(3, dtype=D)])
float64: T.cat([T.binomial((a * 90).abs().round(), b.sigmoid()), T.rand(3, dtype=D)])
int64 int32 int16 int8 uint8: T.gcd(a, b); T.lcm(a % 11, b % 11); a << b % 7; a >> b % 7; a.relu()
int64 int32 int16 int8 uint8: a.sign()
int64 int32 int16 int8 uint8: F.threshold(a, 2.5, 7); T.addcmul(a, a, b); a.logical_xor(b % 2)
int64 int32 int16 int8 uint8: a.double(); a.short()
int64 int32 int16: T.arange(9, -3 * n, -3, dtype=D)
int64: (a << 40 | 1).float(); (a << 55 | 1).double(); T.gcd(a << 50, b << 9)
int64: T.gcd(a * 987654321, b * 12345)
complex64 complex128: a.conj_physical(); a.fill_(2 - 1j); T.where(b.real > 0, a, b.conj())
complex64 complex128: a.conj() + b; a.conj() == a
"""

CLOSE = """
float32 float64: T.hann_window(n, dtype=D); T.blackman_window(n + 1, False, dtype=D)
float32 float64: T.bartlett_window(n, False, dtype=D)
float32 float64: a ** -2; gradients(lambda a, b: F.glu(T.cat([a, b])))
float32 float64: gradients(lambda a, b: T.logit(a, 0.1) + 2 ** b)
float32 float64: gradients(T.atan2); gradients(lambda a, b: F.logsigmoid(a) + (b * b + 1.1).acosh())
complex64 complex128: a.sqrt(); a.log1p(); a.expm1(); a.tanh(); a.asin(); a.acos(); a.atan(); a ** b
complex64 complex128: a ** 3; a / b.conj()
complex128: gradients(lambda a, b: a.add(b, alpha=2j) * a.sin() / b)
complex128: gradients(lambda a, b: T.addcmul(a, a.exp(), b, value=1j))
complex128: gradients(lambda a, b: (-2) ** a + b.asin() + b.acosh())
complex128: gradients(lambda a, b: a.conj().tanh() * b.real)
"""


@pytest.mark.parametrize(("code", "dtype"), cases(EXACT))
def test_the_bits_are_pytorchs(code, dtype):
    np.testing.assert_equal(outcome(gotensor, code, dtype), outcome(torch, code, dtype))


@pytest.mark.parametrize(("code", "dtype"), cases(CLOSE))
def test_the_values_are_close_to_pytorchs(code, dtype):
    (our_dtype, ours), (their_dtype, theirs) = (outcome(T, code, dtype) for T in (gotensor, torch))
    tolerance = 1e-5 if dtype in ("float32", "complex64") else 1e-12
    assert our_dtype == their_dtype
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance / 10)


HUGE = [1.7e308, -1.7e308j, -1e-93 - 7e138j, 7e138 - 1e-200j, 1e200 + 1e200j]
NEAR_ONE = [1.0000001431074732, -0.9999999999142446, 1e-9 + 1.00000001j, 1 + 1e-9j]


@pytest.mark.parametrize(
    ("name", "values"), [("atan", HUGE), ("atanh", HUGE), ("log", NEAR_ONE), ("log2", NEAR_ONE)]
)
def test_each_part_of_a_complex_result_is_accurate(name, values):
    theirs, ours = (
        T.view_as_real(getattr(T, name)(T.tensor(values * 9, dtype=T.complex128))).numpy()
        for T in (torch, gotensor)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-14, atol=1e-300)
