"""AVX-512 changes no bit of a result, but for bfloat16 products, which may sum in pairs."""

import os
import subprocess
import sys

import pytest

import gotensor

PROGRAM = """
import hashlib
import gotensor as T
from gotensor import nn
F = nn.functional

def report(name, dtype, function, *shapes):
    inputs = [T.randn(shape).to(dtype).requires_grad_() for shape in shapes]
    y = function(*inputs)
    results = (y, *T.autograd.grad(y, inputs, T.randn(y.shape).to(dtype)))
    text = repr([each.tolist() for each in results]).encode()
    print(name, dtype, hashlib.sha256(text).hexdigest())

def last(x):
    return x.contiguous(memory_format=T.channels_last)

T.manual_seed(0)
for dtype in (T.float32, T.float64, T.float16):
    for rows in (1, 5, 13, 40, 130):
        report("linear", dtype, F.linear, (rows, 333), (210, 333), (210,))
    for name in ("sum", "prod", "amax", "softmax", "logsumexp", "norm", "var"):
        for dim in (0, 1):
            report(name, dtype, lambda x: getattr(x / 8 + 1, name)(dim=dim), (75, 211))
    report("conv", dtype, lambda x, w: F.conv2d(x, w, padding=1), (2, 20, 9, 11), (70, 20, 3, 3))
    depthwise = lambda x, w: F.conv2d(last(x), w, padding=2, groups=53)
    report("depthwise", dtype, depthwise, (2, 53, 9, 21), (53, 1, 5, 5))
    norm = lambda x, w: F.batch_norm(last(x), None, None, w, w, True)
    report("batch norm", dtype, norm, (3, 53, 9, 7), (53,))
    report("layer norm", dtype, lambda x, w: F.layer_norm(x, (211,), w, w), (9, 211), (211,))
    report("attention", dtype, F.scaled_dot_product_attention, *[(2, 3, 61, 40)] * 3)
    report("resize", dtype, lambda x: F.interpolate(x, (31, 90), mode="bicubic"), (2, 5, 20, 77))
    picks = T.randint(30, (7, 9))
    report("bags", dtype, lambda table: F.embedding_bag(picks, table), (30, 203))
    report("formulas", dtype, lambda x, y: F.gelu(x).atan2(y).sinh().exp2(), (999,), (999,))
"""


@pytest.mark.skipif(
    gotensor.backends.cpu.get_cpu_capability() != "AVX512", reason="the processor lacks AVX-512"
)
def test_layers_and_their_gradients_have_the_same_bits_in_avx2():
    def digests(setting):
        command, environment = [sys.executable, "-c", PROGRAM], os.environ | {"GODEBUG": setting}
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    assert digests("") == digests("cpu.avx512f=off")
