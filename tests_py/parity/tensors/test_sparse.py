"""Sparse tensors are built, shown, combined and differentiated as PyTorch's are."""

import pytest
import torch

import gotensor
from support.kinds import DTYPES
from support.outcomes import outcome, snippets

# s repeats a position, c is coalesced, h is hybrid, e has no entries and r is CSR.
PRELUDE = """
import copy, pickle
I, V = T.tensor([[1, 0, 1, 0], [2, 1, 2, 0]]), T.tensor([3.0, -4, 5, 1])
coo, csr, grad = T.sparse_coo_tensor, T.sparse_csr_tensor, T.autograd.grad
s, e = coo(I, V, (2, 3)), coo(size=(2, 3))
c, h = s.coalesce(), coo([[1, 0, 1]], [[1.0, 2, 3], [4, 0, 6], [7, 8, 9]], (2, 3))
r = csr([0, 2, 3], [0, 2, 1], [1.0, 2, 3], (2, 3))
m, u = T.arange(6.0).view(3, 2).clone().requires_grad_(), V.clone().requires_grad_()
def show(t):
    if type(t) is tuple:
        return [show(item) for item in t]
    if not T.is_tensor(t):
        return t
    return t.layout, (t.detach().to_dense() + 0).contiguous(), t.requires_grad
"""

CONSTRUCTORS = snippets("""
    T.sparse.FloatTensor()
    T.sparse.FloatTensor(2, 3)
    T.sparse.FloatTensor(4)
    T.sparse.FloatTensor(T.Size([2, 3]))
    T.sparse.FloatTensor([2, 3])  # raises TypeError
    T.sparse.FloatTensor((2, 3))  # raises TypeError
    T.sparse.FloatTensor(2, -3)  # raises RuntimeError
    T.sparse.FloatTensor(2.0)  # raises TypeError
    T.sparse.FloatTensor(I)  # raises TypeError
    T.sparse.FloatTensor(I, V)
    T.sparse.FloatTensor(I, V, (4, 5))
    T.sparse.FloatTensor(I, V, [4, 5], device="cpu")
    T.sparse.FloatTensor(I, V, size=(4, 5))
    T.sparse.FloatTensor(indices=I, values=V)
    T.sparse.FloatTensor(I, V, indices=I)  # raises TypeError
    T.sparse.FloatTensor(I, V, (4, 5, 6))  # raises RuntimeError
    T.sparse.FloatTensor(I, V, 4, 5)  # raises TypeError
    T.sparse.FloatTensor(I, V, None)  # raises TypeError
    T.sparse.FloatTensor(I, V.double())
    T.sparse.FloatTensor(I.int(), V)  # raises RuntimeError
    T.sparse.FloatTensor(I, V[:2])  # raises RuntimeError
    T.sparse.FloatTensor(I[0], V)  # raises RuntimeError
    T.sparse.FloatTensor(I.tolist(), V.tolist())  # raises TypeError
    T.sparse.FloatTensor(-I, V)  # raises RuntimeError
    T.sparse.FloatTensor(2, device="cuda")  # raises RuntimeError
    T.sparse.FloatTensor(2, dtype=T.float32)  # raises TypeError
    T.sparse.FloatTensor(I, u).requires_grad
    s.new()
    s.new(2, 3)
    s.new(I, V)
    s.new(I, V, s.size())
    coo(I, V)
    coo(I.numpy(), V.numpy(), (2, 3), dtype=T.float64)
    coo(I.int(), [1, 2, 3, 4])
    coo(I.float(), V)
    coo(I, V, requires_grad=True)
    coo(I, V.long(), requires_grad=True)  # raises RuntimeError
    coo(I, V, (2, 2), check_invariants=True)  # raises RuntimeError
    coo(I, V, (2,))  # raises RuntimeError
    coo(I, V * 1j)
    coo(I, V > 0)
    coo([[]], [], (3,))
    coo([[], []], [])
    coo(T.empty(1, 0), T.empty(0, 2), (3, 2))
    coo(T.empty(0, 1), [2.0], ())
    coo([[1]], 2.0)
    coo((2, 3), dtype=T.int32)
    coo(I, V, layout=T.sparse_coo)  # raises TypeError
    csr([0, 1], [2], [1.0])
    csr(T.tensor([0, 1]).int(), T.tensor([2]).int(), [1.0], dtype=T.float64)
    csr([0, 0], [], [], (1, 2))
    csr([0, 2], [0], [1.0], (1, 2), check_invariants=True)  # raises RuntimeError
    csr([0, 1], [5], [1.0], (1, 2), check_invariants=True)  # raises RuntimeError
""")

# These are compared as they are printed, which shows the stored entries.
STORED = snippets("""
    r.t(), r.t().t(), s.to_sparse_csc(), r.t().ccol_indices(), r.t().row_indices(), r.t().values()
    T.sparse_csc_tensor([0, 1, 3], [2, 0, 1], [1.0, 2, 3]), pickle.loads(pickle.dumps(r.t()))
    coo(I, T.arange(8.0).view(4, 2)).to_sparse_csr(), csr([0, 1], [1], [[1.0, 2]], (1, 3, 2))
    s, c, h, e, r, h.coalesce(), e.coalesce()
    s.long(), s.half(), r.double(), s.type("torch.sparse.DoubleTensor")
    s.type(T.sparse.IntTensor), s.type_as(s.double()), s.to(x.long())
    s.type(), s.layout, s.is_sparse, r.is_sparse, r.is_sparse_csr, s.is_cuda, s.device
    s.shape, s.dim(), s.numel(), len(s), h.sparse_dim(), h.dense_dim(), x.sparse_dim(), s._nnz()
    s.is_coalesced(), c.is_coalesced(), e.is_coalesced(), c.t().is_coalesced(), c.coalesce() is c
    isinstance(s, T.sparse.FloatTensor), isinstance(s, T.FloatTensor), isinstance(r, T.FloatTensor)
    s._indices(), s._values(), c.indices(), c.values(), r.crow_indices(), r.col_indices()
    s.indices()  # raises RuntimeError
    s.values()  # raises RuntimeError
    x.values()  # raises RuntimeError
    x.coalesce()  # raises RuntimeError
    r.indices()  # raises RuntimeError
    x.to_sparse(), x.to_sparse(1), cube.to_sparse(2), scalar.to_sparse(), empty.to_sparse()
    x.to_sparse_csr(), s.to_sparse_csr(), r.to_sparse(), r.to_sparse_coo(), e.to_sparse_csr()
    x.to_sparse(layout=T.sparse_csr), r.to_sparse(layout=T.sparse_coo)
    x.to_sparse(3)  # raises RuntimeError
    x.to_sparse(0)  # raises RuntimeError
    s.t(), s.T, s.mT, s.transpose(0, 1), s.clone(), s.detach(), s.data, s.cpu(), -s, s * 2, s / 2
    c + c, c - c, c * c, c.abs(), c**2, r * 2, r + r
    T.zeros_like(s), T.zeros_like(h), s.zero_()
    pickle.loads(pickle.dumps((s, c, h, e))), copy.deepcopy(s), pickle.loads(pickle.dumps(r))
    s.requires_grad_(), T.nn.Parameter(c), x.sparse_mask(c)
    coo(I, u, (2, 3)), coo(I, u, (2, 3)).coalesce()
    coo([range(2000)], T.arange(2000.0))
    s._values().mul_(2), s
    c.values().zero_(), c
""")

CALCULATED = snippets("""
    s.to_dense(), h.to_dense(), e.to_dense(), r.to_dense(), x.to_dense(), s.bool().to_dense()
    s + s, s - c, s + e, h + h, T.add(s, c, alpha=3), T.sub(s, c, alpha=3), s + s.double()
    x + s, x - s, x + h, x + r, x.long() + s, T.add(x, s, alpha=-2), x + e
    r + x
    s + x  # raises RuntimeError
    s + 1  # raises RuntimeError
    v + s  # raises RuntimeError
    s + h  # raises RuntimeError
    s + s.t()  # raises RuntimeError
    s.long() * 2.5, s.long() / 2, s.long() - s.long(), 2 * s, s * scalar
    s * s, s * x, x * s, s * v, h * h, h * x, r * r, r * x, s * e, s * v[:2, None]
    s / x  # raises RuntimeError
    s.abs(), s.relu(), s.sign(), s**2, s.square(), s.pow(3), r.neg(), s.isnan(), s.isinf()
    s.add_(c), s.mul_(2), s.div_(4), s.sub_(c), s.neg_()
    s.mul_(c), c.mul_(x)
    x.mul_(s)
    s.long().div_(2)  # raises RuntimeError
    s.add_(x)  # raises RuntimeError
    x.add_(s, alpha=2), x.sub_(h), x.add_(r), x.add_(e)
    x.long().add_(s)  # raises RuntimeError
    s.copy_(c * 2), e.copy_(s.double())
    s.t_(), c.transpose_(0, 1)
    s.sum(), h.sum(), e.sum(), r.sum(), s.sum(0), s.sum(1, keepdim=True), h.sum(1), s.long().sum()
    T.sparse.sum(s), T.sparse.sum(s, 0), T.sparse.sum(s, [0, 1]), T.sparse.sum(s, -1)
    T.sparse.sum(h, 0), T.sparse.sum(h, 1), T.sparse.sum(s, dtype=T.float64), T.sparse.sum(e, 0)
    T.sparse.sum(s, 2)  # raises IndexError
    s.mm(m), s @ m, T.spmm(s, m), T.dsmm(s, m), T.sparse.mm(s, m), s.matmul(m), r @ m, e @ m
    m @ s, m.mm(c), m @ r, s @ v, s.mv(v), r @ v, s.long() @ i[:, None], s @ T.zeros(3, 0)
    s @ s.t(), T.sparse.mm(s.t(), c), e @ s.t(), r @ s.t().to_sparse_csr()
    (s * 1j) @ (m * (1 + 2j)), (s * 1j).conj(), (s * 1j).abs()
    T.addmm(x[:, :2], s, m, beta=2, alpha=3), T.sparse.addmm(x[:, :2], s, m), T.addmm(v[:2], r, m)
    T.addmm(x[:, :2] / 0, s, m, beta=0)
    F.linear(s, x), F.linear(s, x, v[:2])
    T.bmm(T.stack([s, c]), T.stack([m, m]).detach())
    s @ x  # raises RuntimeError
    s @ m.double()  # raises RuntimeError
    h @ m  # raises RuntimeError
    h.t()  # raises RuntimeError
    r.t(), r.t() @ x, r.t().t(), r.t() * 2, r.t().abs(), r.t().to_sparse(), r.t().to_sparse_csr()
    s.to_sparse_csc(), r.to_sparse_csc() @ m, x.to_sparse(layout=T.sparse_csc), r.t().clone()
    r.t().crow_indices()  # raises RuntimeError
    T.sparse.mm(r, m, "sum"), T.sparse.mm(r, m, "mean"), T.sparse.mm(r, -m, "amax")
    T.sparse.mm(csr([0, 0, 2], [0, 2], [1.0, -2], (2, 3)), m, "min")
    grad(T.sparse.mm(r, m.clamp(max=0), "max").sum(), m), grad(T.sparse.mm(r, m, "mean").sum(), m)
    grad(T.sparse.mm(csr([0, 2, 4], [0, 2, 0, 1], u, (2, 3)), m, "amax").sum(), u)
    grad((T.sparse_csc_tensor([0, 2, 3, 4], [0, 1, 0, 1], u, (2, 3)).values() * V).sum(), u)
    T.sparse.mm(r, m, "median")  # raises RuntimeError
    T.sparse.spdiags(x, T.tensor([0, -1]), (3, 4)), T.sparse.spdiags(x, T.tensor([2, 1]), (2, 2))
    T.sparse.spdiags(V, T.tensor([0]), (4, 4), layout=T.sparse_csr)
    T.sparse.spdiags(x, T.tensor([0, 0]), (3, 3))  # raises RuntimeError
    T._convert_indices_from_coo_to_csr(T.tensor([0, 0, 2]), 4, out_int32=True)
    T._convert_indices_from_csr_to_coo(r.crow_indices(), r.col_indices(), transpose=True)
    T.cat([s, c]), T.cat([s, e], 1), T.cat([h, h], 1), T.stack([s, c]), T.stack([h, h], 2)
    T.cat([s, x])  # raises RuntimeError
    T.cat([s, s.t()])  # raises RuntimeError
    s.unsqueeze(0), s.unsqueeze(-1), h.unsqueeze(1), h.unsqueeze(2), s.permute(1, 0)
    s[1], s[1, 2], s[-1][0], h[1], s.select(1, 2), h.select(1, 0)
    s[2]  # raises IndexError
    s.index_select(0, i[[0, 0, 1]]), s.index_select(1, -i), h.index_select(1, i)
    e.index_select(1, i), s.index_select(0, i[:0]), s[:, 1]
    s.index_select(0, i)  # raises IndexError
    s.norm(), e.norm(), s.norm(1)
    x.sparse_mask(s).coalesce(), x.sparse_mask(h.coalesce()), x.sparse_mask(r), s.sparse_mask(c)
    T.sparse.softmax(s * 100, 1).to_dense().round(), T.sparse.log_softmax(s * 100, 0).round()
    s.numpy()  # raises TypeError
    s.is_contiguous()
    s.view(6)  # raises NotImplementedError
    s.exp()  # raises NotImplementedError
    s == s  # raises NotImplementedError
    x[s]  # raises NotImplementedError
""")

GRADIENTS = snippets("""
    grad((s @ m).square().sum(), m), grad((m @ s).square().sum(), m), grad((r @ m).sum(), m)
    grad((s @ w).square().sum(), w), grad(T.addmm(w[:2], s, m, beta=2).square().sum(), (w, m))
    grad(T.sparse.mm(coo(I, u), m).square().sum(), (u, m))
    grad(T.sparse.mm(s.requires_grad_(), m).square().sum(), s)
    grad(T.sparse.addmm(x[:, :2], c.requires_grad_(), m, alpha=2).square().sum(), c)
    grad(T.mm(c.requires_grad_(), m).square().sum(), c)
    grad(T.mm(m, c.requires_grad_()).square().sum(), c)
    grad(T.mm(m.t().to_sparse(), m).square().sum(), m)
    grad(T.sparse.mm(coo(I, u), coo(I, u).t()).to_dense().square().sum(), u)
    grad(T.sparse.mm(coo(I, u * (1 + 2j)), m * (2 - 1j)).real.square().sum(), (u, m))
    grad(coo(I, u).to_dense().square().sum(), u), grad(coo(I, u).coalesce().values()[2], u)
    grad((s.requires_grad_().to_dense() * x).sum(), s)
    grad((m.to_sparse().to_dense() + 1).square().sum(), m)
    grad(T.sparse.sum(coo(I, u) * 2 + coo(I, u * u)), u), grad(T.sparse.sum(coo(I, u) * c), u)
    grad(T.sparse.sum(coo(I, u), 0).to_dense().square().sum(), u)
    grad(T.sparse.sum(s.requires_grad_()), s)
    grad((x + coo(I, u)).square().sum(), u), grad((coo(I, u).t().double()).to_dense()[2, 1], u)
    grad(m.sparse_mask(c.t().coalesce()).to_dense().square().sum(), m)
    grad(T.sparse.softmax(coo(I, u * 0), 1).to_dense()[0, 0], u)
    grad((x + c.requires_grad_()).square().sum(), c)
    grad(T.mm(coo(I, u).coalesce(), m).square().sum(), u)
    grad(grad((s @ m).square().sum(), m, create_graph=True)[0].square().sum(), m)
    T.sparse.mm(c.requires_grad_(), m).sum().backward(), T.sparse.sum(c).backward(), c.grad
    F.embedding(i[[0, 0, 1]], m, sparse=True).square().sum().backward(), m.grad, m.grad._nnz()
    F.embedding(i, m, 1, sparse=True).sum().backward(), m.sum().backward(), m.grad
    c.requires_grad_().mul_(2)  # raises RuntimeError
    c.requires_grad_().backward(s), c.grad
""")


def both(snippet, form="{}"):
    return [outcome(library, snippet, PRELUDE + form) for library in (gotensor, torch)]


@pytest.mark.parametrize("kind", [kind for kind in DTYPES if kind != "Bool"])
def test_each_legacy_type_makes_its_tensors(kind):
    ours, theirs = both(
        f"cls = T.sparse.{kind}Tensor; t = cls(I, V.abs().to(cls.dtype), (2, 4))\n"
        "str((cls(2), t, t.coalesce(), t.to_dense(), t.type(), isinstance(t, cls), cls.layout))"
    )
    assert ours == theirs


@pytest.mark.parametrize("snippet", CONSTRUCTORS + STORED)
def test_the_same_entries_are_stored_and_printed(snippet):
    ours, theirs = both(snippet, "str(({}))")
    assert ours == theirs


@pytest.mark.parametrize("snippet", CALCULATED + GRADIENTS)
def test_the_same_values_come_out_in_the_same_layout(snippet):
    ours, theirs = both(snippet, "show(({}))")
    assert ours == theirs
