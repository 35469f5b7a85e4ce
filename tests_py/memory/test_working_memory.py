"""An operator's temporary memory follows its work. Each bound is in MiB, with the results."""

import pytest

PROGRAM = """
import re
import gotensor
from gotensor import randint, randn
from gotensor.nn import functional as F

def mebibytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10

gotensor.set_num_threads(1)
{setup}
with open("/proc/self/clear_refs", "w") as peak:
    peak.write("5")
before = mebibytes("VmRSS")
{call}
print(mebibytes("VmHWM") - before)
"""

TABLE = "x, i, v = randn(1 << 23), randint(1 << 23, (64,)), randn(64)"
BAGS = "w, i = randn(5000, 64, requires_grad=True), randint(5000, (5000, 50))"
CASES = {
    "scatter_reduce_": (
        TABLE + "; tables = x, x.half()",
        """for t in tables:
    for how in ("sum", "prod", "mean", "amax"):
        t.scatter_reduce_(0, i, v.to(t.dtype), how, include_self=False)""",
        12,
    ),
    "index_reduce_": (TABLE, "x.index_reduce_(0, i, v, 'mean').index_reduce_(0, i, v, 'amin')", 12),
    "scatter_": (
        TABLE,
        "x.scatter_(0, i, 2, reduce='multiply').scatter_(0, i, v, reduce='add')",
        12,
    ),
    "many products": (
        "x, i, v = randn(99), randint(99, (1 << 22,)), randn(1 << 22)",
        "x.scatter_reduce(0, i, v, 'prod')",
        12,
    ),
    "take and put_": (TABLE, "x.view(1024, -1).T.put_(i, v).take(i)", 12),
    "median": (TABLE, "x.median(), x.kthvalue(5), x.view(1024, -1).nanmedian(0)", 12),
    "unique": ("x = randint(1000, (1 << 22,))", "x.unique(return_counts=True)", 120),
    "unique_consecutive": ("x = gotensor.arange(1 << 22) // 99", "x.unique_consecutive()", 16),
    "greatest in bags": (BAGS, "F.embedding_bag(i, w, mode='max').sum().backward()", 45),
    "limited bags": (BAGS, "F.embedding_bag(i, w, None, 1.0, 2, True).sum().backward()", 60),
    "frequencies": (
        "w, i = randn(1 << 23, 1, requires_grad=True), randint(99, (64,))",
        "F.embedding(i, w, scale_grad_by_freq=True)",
        12,
    ),
    "sparse product": (
        "a = randn(200, 200).to_sparse().requires_grad_()",
        "gotensor.sparse.mm(a, a).values().sum().backward()",
        30,
    ),
    "grid_sample": (
        "x, g = (randn(4, *s, requires_grad=True) for s in [(3, 256, 256), (256, 256, 2)])",
        "F.grid_sample(x, g, 'bicubic', align_corners=False).sum().backward()",
        50,
    ),
    "thumbnail of a crop": ("x = randn(4, 3, 900, 900)[..., 1:, 1:]", "F.interpolate(x, 10)", 12),
    "grouped attention": (
        "q, k = randn(1, 32, 4, 64), randn(1, 2, 8192, 64)",
        "F.scaled_dot_product_attention(q, k, k, enable_gqa=True)",
        20,
    ),
    "fft": ("x = randn(1 << 22)", "gotensor.fft.fft(x)", 45),
    "batch of ffts": ("x = randn(1 << 12, 1 << 10)", "gotensor.fft.fft(x)", 40),
    "ctc_loss": (
        "x, t = randn(500, 32, 30, requires_grad=True), randint(1, 30, (32, 150))",
        "F.ctc_loss(x, t, [500] * 32, [150] * 32).backward()",
        70,
    ),
}


@pytest.mark.parametrize(("setup", "call", "bound"), CASES.values(), ids=CASES)
def test_peak_memory(run_python, setup, call, bound):
    assert int(run_python(PROGRAM.format(setup=setup, call=call)).stdout) <= bound
