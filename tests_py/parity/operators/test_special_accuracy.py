"""The special functions against mpmath, which comes with PyTorch, in units in the last place."""

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp
import pytest

import gotensor

S = gotensor.special


def lower_gamma(a, x):
    """Mpmath's own is slow for a large shape. The extra digits serve the complement."""
    term = total = mp.mpf(1)
    shape = a
    while term > total * mp.eps:
        shape += 1
        term *= x / shape
        total += term
    return total * mp.exp(a * mp.log(x) - x - mp.loggamma(a + 1))


def upper_gamma(a, x):
    with mp.workdps(80):
        return 1 - lower_gamma(a, x)


def normal_quantile(p):
    with mp.workdps(70):
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)


def scaled(f, sign):
    return lambda order: lambda x: f(order, x) * mp.exp(sign * abs(x))


class Case(NamedTuple):
    ours: Callable[..., Any]
    exact: Callable[..., Any]
    # Each has a pair of bounds for each argument.
    ranges: list[tuple[float, ...]]
    # The limit in float64, where a result that oscillates counts as no less than `least`.
    places: float
    least: float = 0


WAVES = [(0, 5), (5, 60), (1e3, 1e6)]
SHAPES = [(0, 1, 0, 2), (1, 9, 0, 12), (30, 40, 15, 60), (900, 1000, 850, 1050)]
CASES = {
    "erfc": Case(S.erfc, mp.erfc, [(-3, 1), (1, 9), (9, 26)], 4),
    "erfcx": Case(S.erfcx, lambda x: mp.erfc(x) * mp.exp(x * x), [(-9, 0), (0, 4), (4, 1e4)], 3),
    "log_ndtr": Case(S.log_ndtr, lambda x: mp.log(mp.ncdf(x)), [(-30, 0), (0, 7)], 5),
    "erfinv": Case(S.erfinv, mp.erfinv, [(-1, 1), (0.999, 0.999999)], 4),
    "ndtri": Case(S.ndtri, normal_quantile, [(0, 1), (0, 1e-5), (0, 1e-30)], 4),
    "lgamma": Case(S.gammaln, mp.loggamma, [(0, 3), (3, 12), (12, 1e6)], 3),
    "reflected lgamma": Case(S.gammaln, lambda x: mp.loggamma(x).real, [(-9, 0)], 4, 4),
    "digamma": Case(S.digamma, mp.digamma, [(0, 3), (1.46, 1.463), (3, 40)], 3),
    "reflected digamma": Case(S.digamma, mp.digamma, [(-20, 0)], 4, 4),
    "trigamma": Case(lambda x: S.polygamma(1, x), lambda x: mp.psi(1, x), [(-9, 0), (0, 20)], 6),
    "polygamma": Case(lambda x: S.polygamma(3, x), lambda x: mp.psi(3, x), [(-9, 0), (0, 30)], 8),
    "zeta below 0": Case(lambda x: S.zeta(4, x), lambda x: mp.zeta(4, x), [(-9, 0)], 8),
    "zeta": Case(S.zeta, mp.zeta, [(1, 12, 0, 20)], 8),
    "i0": Case(S.i0, lambda x: mp.besseli(0, x), [(-8, 8), (8, 80)], 5),
    "i1e": Case(S.i1e, scaled(mp.besseli, -1)(1), [(-8, 8), (-900, -8)], 5),
    "k0": Case(
        S.scaled_modified_bessel_k0, scaled(mp.besselk, 1)(0), [(0, 1e-3), (0, 1), (1, 4)], 4
    ),
    "k1": Case(
        S.scaled_modified_bessel_k1, scaled(mp.besselk, 1)(1), [(0, 1), (1, 4), (90, 900)], 4
    ),
    "j0": Case(S.bessel_j0, lambda x: mp.besselj(0, x), [(-9, 0), *WAVES], 4, 0.25),
    "j1": Case(S.bessel_j1, lambda x: mp.besselj(1, x), [(-9, 0), *WAVES], 4, 0.25),
    "y0": Case(S.bessel_y0, lambda x: mp.bessely(0, x), WAVES, 6, 0.25),
    "y1": Case(S.bessel_y1, lambda x: mp.bessely(1, x), WAVES, 6, 0.25),
    "airy's decay": Case(S.airy_ai, mp.airyai, [(0, 2), (2, 24)], 5),
    "airy's waves": Case(S.airy_ai, mp.airyai, [(-4, 0), (-90, -4), (-9e4, -90)], 5, 0.25),
    # The last place of an argument moves these by more than this.
    "igamma": Case(S.gammainc, lower_gamma, SHAPES, 100),
    "igammac": Case(S.gammaincc, upper_gamma, SHAPES, 100),
    "exp2": Case(S.exp2, lambda x: 2**x, [(-1, 1), (-120, 120)], 1),
}


@pytest.mark.parametrize("dtype", [gotensor.float32, gotensor.float64], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_the_error_is_a_few_places_and_a_float32_is_rounded_once(name, dtype):
    case, draw, is_double = CASES[name], random.Random(1).uniform, dtype == gotensor.float64
    digits, limit, least = (53, case.places, case.least) if is_double else (24, 0.52, 2e-38)
    for bounds in case.ranges:
        pairs = zip(bounds[::2], bounds[1::2], strict=True)
        inputs = [gotensor.tensor([draw(*pair) for _ in range(21)], dtype=dtype) for pair in pairs]
        for found, *at in zip(*(x.tolist() for x in [case.ours(*inputs), *inputs]), strict=True):
            with mp.workdps(40):
                exact = case.exact(*map(mp.mpf, at))
                place = math.ldexp(1, math.frexp(max(abs(exact), least))[1] - digits)
                assert abs(found - exact) <= limit * place, at


def gamma_rate(a, x):
    density = mp.exp((a - 1) * mp.log(x) - x - mp.loggamma(a))
    return -mp.diff(lambda shape: mp.gammainc(shape, 0, x, regularized=True), a) / density


def beta_rate(a, b, x):
    density = x ** (a - 1) * (1 - x) ** b / mp.beta(a, b)
    return -mp.diff(lambda shape: mp.betainc(shape, b, 0, x, regularized=True), a) / density


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 7e-8), ("float64", 1e-12)])
@pytest.mark.parametrize("scale", [0.1, 3, 200])
def test_the_gradients_of_gamma_and_beta_draws(scale, dtype, tolerance):
    gotensor.manual_seed(0)
    a, b = scale * (0.2 + gotensor.rand(2, 20, dtype=getattr(gotensor, dtype)))
    x = gotensor.distributions.Gamma(a, 1).sample()
    share = gotensor.distributions.Beta(a, b).sample()
    for rate, exact, operands in [
        (gotensor._C._gamma_sensitivity, gamma_rate, (a, x)),
        (gotensor._C._beta_sensitivity, beta_rate, (a, b, share)),
    ]:
        with mp.workdps(40):
            points = gotensor.stack(operands, 1).tolist()
            wanted = [float(exact(*map(mp.mpf, point))) for point in points]
        assert rate(*operands).tolist() == pytest.approx(wanted, rel=tolerance, abs=1e-44)
