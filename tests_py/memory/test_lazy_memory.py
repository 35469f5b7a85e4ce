"""Tensors with a shape and no memory."""

import copy
import io
import pickle

import pytest

import gotensor
from support.samples import SAMPLES, evaluate, make_operands

READS = [
    "t + 1", "t.add_(1)", "t.sum()", "t @ t", "t.clone()", "t.double()", "t[0, 0].item()",
    "t[[0]]", "t.tolist()", "t.cpu().numpy()", "t.__dlpack__()", "gotensor.to_dlpack(t)",
    "t.data_ptr()", "t.storage()", "t.untyped_storage()", "t.share_memory_()", "t.to_sparse()",
    "gotensor.save(t, io.BytesIO())", "pickle.dumps(t)", "copy.deepcopy(t)", "t.copy_(t)",
    "gotensor.tensor([t[0, 0]])", "t.new_ones(2, 2).copy_(t)", "f'{t[0, 0]:.1f}'",
    "gotensor.add(t, 1, out=t)", "t.masked_fill_(t.new_ones(2, 2).bool(), 1)",
    "t.new_ones(2, 2, requires_grad=True).exp().backward(t)",
    "gotensor.trace(gotensor.exp, frozen=True)(t)",
    "gotensor.trace(lambda x: x + t, frozen=True)(t.new_ones(2))", "t.append_(t.new_ones(2))",
    "t[0].fill_(1)", "t[:, 0].zero_()", "t[1].normal_()", "t[0].copy_(gotensor.ones(2))",
    "t.__setitem__([0], 1)", "t.fill_diagonal_(1)",
]  # fmt: skip

WRITES = [
    "t.fill_(2)", "t.zero_()", "t.copy_(ones)", "t.copy_(ones.cpu())", "t.copy_(ones[0].long())",
    "t.t().copy_(ones.cpu())", "t.uniform_()", "t.normal_()", "t.random_(5)", "t.exponential_()",
    "t.bernoulli_(0.5)", "t.bernoulli_(ones / 2)", "t.cauchy_()", "t.log_normal_()",
    "t.geometric_(0.5)", "t[:] = 3", "t[...] = ones", "t.view(4).fill_(1)", "t.data.fill_(1)",
    "gotensor.add(ones, 1, out=t)", "gotensor.mm(ones, ones, out=t)", "gotensor.eye(2, out=t)",
    "gotensor.cat([ones, ones], out=t)", "gotensor.sum(ones, 0, out=t)",
    "gotensor.exp(ones[0], out=t)",
    "gotensor.randn(2, 2, out=t)", "gotensor.nn.init.xavier_uniform_(t)", "t.resize_(3).fill_(1)",
    "t.shrink_to_(1)[:] = 1", "t.reserve_(9).fill_(1)", "t.extend_(1).fill_(1)",
    "t.shrink_to_(0).append_(ones)", "with gotensor.recompute(): t.copy_(ones * 2)",
]  # fmt: skip

MODULES = {"gotensor": gotensor, "copy": copy, "io": io, "pickle": pickle}


@pytest.mark.parametrize("code", READS)
def test_a_read_or_a_partial_write_is_an_error(code, device):
    t = gotensor.empty(2, 2, lazy=True, device=device)
    with pytest.raises(RuntimeError, match="no memory"):
        eval(code, MODULES | {"t": t})
    assert not t.is_allocated


@pytest.mark.parametrize("code", WRITES)
def test_a_whole_write_allocates(code, device):
    ones = gotensor.ones(2, 2, device=device)
    freed, plain = ones.clone().free_memory_(), ones.clone()
    assert not freed.is_allocated
    for t in freed, plain:
        gotensor.manual_seed(0)
        exec(code, MODULES | {"t": t, "ones": ones})
    assert freed.is_allocated
    assert freed.equal(plain)


@pytest.mark.filterwarnings("ignore:upsample.* is an old name")
def test_no_operator_makes_up_a_value_for_a_lazy_operand():
    for sample in SAMPLES:
        expected = evaluate(gotensor, sample, make_operands(gotensor, sample))
        for name in make_operands(gotensor, sample):
            operands = make_operands(gotensor, sample)
            operands[name].free_memory_()
            try:
                results = evaluate(gotensor, sample, operands)
                values = [r.clone() if gotensor.is_tensor(r) else r for r in results]
            except RuntimeError as error:
                assert "no memory" in str(error), sample
            else:
                assert repr(values) == repr(list(expected)), sample


def test_a_lazy_tensor_takes_no_memory_and_prints():
    t = gotensor.empty((2**20, 2**20), dtype=gotensor.int64, lazy=True)
    assert repr(t) == f"tensor(<not allocated>, size=(1048576, 1048576), dtype={t.dtype})"
    assert t.debug_string().endswith("not allocated")
    assert gotensor.empty(2, lazy=False).is_allocated
    image = gotensor.empty(1, 2, 3, 4, lazy=True, memory_format=gotensor.channels_last)
    assert image.zero_().stride() == (24, 1, 8, 2)


def test_freeing_gives_the_memory_back():
    t = gotensor.ones(1 << 16)
    in_use = gotensor._C._host_bytes_in_use()
    assert t.free_memory_() is t
    assert gotensor._C._host_bytes_in_use() <= in_use - t.nbytes


def test_a_graph_keeps_a_freed_constant_but_not_a_freed_leaf():
    weight, x = gotensor.ones(2, requires_grad=True), gotensor.full((2,), 3.0)
    loss = (weight * x).sum()
    x.free_memory_().zero_()
    loss.backward()
    assert weight.grad.tolist() == [3, 3]

    loss = (weight * weight).sum()
    with pytest.raises(RuntimeError, match="graph of gradients"):
        loss.free_memory_()
    weight.free_memory_()
    with pytest.raises(RuntimeError, match="modified in place"):
        loss.backward()


def test_a_resized_out_is_allocated_by_a_call_that_loads_its_kernel(cuda, run_python):
    # Loading a kernel leaves the GIL, which puts releases off until the call ends.
    process = run_python("""
        import gotensor
        ones = gotensor.ones(2, 2, device="cuda")
        print(gotensor.amax(ones, 0, out=ones.clone().free_memory_()).tolist())
    """)
    assert process.stdout == "[1.0, 1.0]\n"
