"""Every operator gives PyTorch's values, dtypes and gradients, and its class of exception."""

import itertools
import operator

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import describe, outcome, refusal, snippets
from support.samples import SAMPLES, as_array, evaluate, gradients, make_operands, track

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TOLERANCES = {"float64": 1e-10, "float32": 1e-5, "float16": 1e-2, "bfloat16": 6e-2, "int64": 1e-5}
DTYPES = ["bool", "uint8", "int8", "int16", "int32", *TOLERANCES]


def assert_agree(ours, theirs, tolerance):
    for got, expected in zip(ours, theirs, strict=True):
        if not torch.is_tensor(expected):
            assert got == expected
            continue
        assert str(got.dtype) == str(expected.dtype)
        np.testing.assert_allclose(
            as_array(got), as_array(expected), tolerance, tolerance, strict=True
        )


@pytest.mark.parametrize("sample", SAMPLES)
def test_values_and_dtypes_agree_wherever_pytorch_has_a_kernel(sample):
    for dtype, tolerance in TOLERANCES.items():
        try:
            expected = evaluate(torch, sample, make_operands(torch, sample, dtype))
        except RuntimeError:
            assert dtype == "int64"
            continue
        got = evaluate(gotensor, sample, make_operands(gotensor, sample, dtype))
        assert_agree(got, expected, tolerance)


# PyTorch has no derivative for these.
WITH_GRADIENTS = [s for s in SAMPLES if not any(op in s for op in ("floor_div", "x //", "5 %"))]


@pytest.mark.parametrize("sample", WITH_GRADIENTS)
@pytest.mark.parametrize("ties", [False, True], ids=["apart", "tied"])
def test_gradients_agree(sample, ties):
    def run(library):
        operands = make_operands(library, sample)
        if ties:
            operands = {n: t.round() if t.is_floating_point() else t for n, t in operands.items()}
        leaves = track(operands)
        return gradients(library, evaluate(library, sample, operands), leaves)

    assert_agree(run(gotensor), run(torch), 1e-7)


@pytest.mark.parametrize("function", [operator.add, operator.mul, operator.truediv, operator.lt])
def test_promotion_agrees(function):
    def results(library):
        tensors = [
            library.ones(shape, dtype=getattr(library, d)) for d in DTYPES for shape in ((), (1,))
        ]
        pairs = itertools.product(tensors, [*tensors, True, 2, 0.5])
        return describe(library, [(function(a, b), function(b, a)) for a, b in pairs])

    assert results(gotensor) == results(torch)


BAD_INPUTS = [
    expression.strip()
    for line in snippets("""
        x + v[:2]; v.add_(x); i.add_(v); i.div_(2); mask - mask; -mask; i ** -1; i // 0; i % 0
        v & v; i.add(1, alpha=1.5); v.clamp(); v.div(2, rounding_mode="up"); v + "a"; v < None
        v.add(); v.add(1, extra=2); v.expand(2, 3).add_(1); x.add_(x[0]); v.copy_(x); v.fill_(v)
        x.view(4); x.view(-1, -1); x.t().view(6); x.view(2.0, 3); empty.view(-1, 0); x.permute(0, 0)
        x.transpose(0, 2); cube.t(); x.expand(3, 3); x.squeeze(2); x.unsqueeze(3); x.narrow(1, 2, 2)
        x.select(1, 3); x.split(0); x.split([1, 2]); x.chunk(0); scalar.unbind(); x.flatten(1, 0)
        x.diagonal(0, 1, 1); x.as_strided((9,), (1,)); x.repeat(2); x.flip((0, 0)); v.tril()
        T.cat([]); T.cat([x, v]); T.cat([scalar]); T.cat([x, x], 2); T.cat([x, 1]); T.stack([x, v])
        x.sum(2); x.sum((0, 0)); i.mean(); empty.max(); empty.max(0); empty.argmax(); i.var()
        x.topk(4); i.softmax(0); i.norm(); v.item(); bool(v); float(v); len(scalar); v.size(1)
        x.mm(x); x.mm(v); x @ x.t().double(); scalar @ scalar; v.dot(v[:2]); x.bmm(x); x.mv(v[:2])
        x.gather(1, i); x.gather(0, i[None]); x.gather(1, v[None]); x.scatter(0, i[None], 1)
        x.index_select(0, i); x.index_add(0, i, x); x.masked_select(i); T.where(v, v, v)
        v.half().masked_fill(mask, -1e9); i.byte().fill_(300); v.allclose(i)
        x.roll(1, 2); x.roll((1, 1), 0); v.rot90(); x.unfold(1, 4, 1); x.hsplit(2); v.vsplit(1)
        x.repeat_interleave(i); v.repeat_interleave(-i); x.take(i + 5); x.put(i, v[:2])
        x.masked_scatter(mask, v); x.index_select(1, -i); v.scatter_reduce(0, i, v, "median")
        T.einsum("ij,jk", x, x); T.einsum("i->j", v); T.einsum("i", x); T.tensordot(x, x, 3)
        T.cdist(x, x.t()); T.poisson(-v); v.geometric_(1); T.frombuffer(b"abc", dtype=T.int16)
        T.zeros(-1); T.zeros(); T.zeros(2.0); T.arange(0, 1, 0); T.arange(1, 0); T.eye(-1)
        T.arange(0, 3, 0.5, dtype=T.long); T.linspace(0, 1, -1); T.rand(2, dtype=T.long)
        T.randint(0, (1,)); T.randperm(-1); v.uniform_(1, 0); v.normal_(0, -1); v.bernoulli_(2)
        v.multinomial(4); (-v).multinomial(1); F.dropout(x, 2); F.one_hot(i, 2)
        T.add(v, v, out=i); T.add(w, 1, out=v); T.max(x, 0, out=(v, v.clone()))
        T.mm(x, x.t(), out=v.double()); F.cross_entropy(x, i); F.cross_entropy(x, i[:2] + 5)
        F.conv1d(x, cube.float()); F.max_pool2d(x[None], 4); F.linear(x, x.t()); F.embedding(i, x)
    """)
    for expression in line.split(";")
]


@pytest.mark.parametrize("snippet", BAD_INPUTS)
def test_bad_input_raises_the_same_class(snippet):
    assert refusal(gotensor, snippet) is refusal(torch, snippet)


CORNERS = snippets("""
    T.tensor([T.nan, -T.inf, -1]).topk(1, largest=False).values
    t = T.tensor([1, T.nan, 3]); t.max(), t.argmin(), t.sort().values, t.clamp(0, 2), t.relu()
    T.tensor([-T.inf, -0.0]) ** 0.5, T.tensor([-T.inf, -0.0]) ** -0.5
    i.byte() + 300, i.byte() == 257, i.byte() * -1, i << 70, i.clamp(0.5, 1.5)
    empty.sum(0), empty.mean(), empty.prod(), empty.max(1).values, empty.logsumexp(0)
    T.addmm(x * T.nan, x, T.eye(3), beta=0)
    T.cat([T.Tensor(), x], 1), T.cat([x, x], axis=1), x.sum(axis=0, keepdims=True)
    T.arange(2**53, 2**53 + 3), T.linspace(0, 10, 4, dtype=T.long), T.linspace(0, 1, 1)
    x.t() + 1, x.t().clone(), T.zeros_like(x.t()), x.t().double(), x.t().abs()
    x.t().masked_fill(x.t() > 1, 0).view(-1)
    T.add(x.t(), 1, out=T.Tensor())
    [T.zeros(9).random_(low, low + 14) for low in (2**25 + 1, 2**25 + 3, -(2**25) - 13)]
    T.zeros(2, out=x, requires_grad=True)
""")


@pytest.mark.parametrize("snippet", CORNERS)
def test_corner_cases_agree(snippet):
    assert outcome(gotensor, snippet) == outcome(torch, snippet)
