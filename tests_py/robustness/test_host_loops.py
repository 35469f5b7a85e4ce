"""Loops outside the usual kernels: they notice Ctrl-C, and check the sizes that they work out."""

import pytest

import gotensor
from robustness.test_interruption import PROGRAM

WORK = [
    "partial(g.special.legendre_polynomial_p, g.rand(5000), 1 << 20)",
    "partial(g.special.laguerre_polynomial_l, g.rand(1).expand(70, 70), g.tensor(1e6))",
    "partial(g.trace(lambda x: g.special.legendre_polynomial_p(x / 2, 1e6), frozen=True),"
    " g.rand(5000))",
    "partial(g.linalg.multi_dot, [g.eye(2)] * 4000)",
    "wide(1 << 21).unbind",
    "partial(wide(1 << 21).split, 1)",
    "partial(F.interpolate, wide(1, 1, 1, 1 << 23), (1, 1), mode='bicubic', antialias=True)",
    "noise.float().repeat(2).sort",
]


def test_ctrl_c_stops_them(run_python):
    process = run_python(PROGRAM.replace("WORK", repr(WORK)))
    print(process.stdout)
    assert [line.partition(" ")[2] for line in process.stdout.splitlines()] == WORK


def test_a_chain_too_long_to_plan_is_refused():
    with pytest.raises(RuntimeError, match="not enough memory"):
        gotensor.linalg.multi_dot([gotensor.eye(1)] * 1_000_000)


@pytest.mark.parametrize("size", [None, (3,)])
def test_the_greatest_index_doesnt_wrap_into_a_sparse_tensor(size):
    with pytest.raises(RuntimeError, match="out of range"):
        gotensor.sparse_coo_tensor([[2**63 - 1]], [1.0], size)
