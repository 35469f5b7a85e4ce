"""`conj` and its kin are views, which share writes with their base as PyTorch's do."""

import io

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import outcome, snippets

PRELUDE = """
import copy, io, pickle
z = T.tensor([[1 + 2j, -3j], [4 + 1j, 2 - 1j]])
c = z.conj()
def marks(*tensors):
    return [(t.is_conj(), t.is_neg(), t.tolist()) for t in tensors]
def reloaded(value):
    file = io.BytesIO()
    T.save(value, file)
    return T.load(io.BytesIO(file.getvalue()))
"""

SNIPPETS = snippets("""
    marks(c, z.H, z.mH, z.adjoint(), c.conj(), c.real, c.imag, c.imag[0], c[0], c.T, v.conj())
    marks(c.clone(), c.contiguous(), c.mT.contiguous(), c.to(copy=True), c.cdouble(), c + 0, -c)
    marks(c.detach(), c.data, c.reshape(4), c.mT.reshape(4), c.expand(2, 2, 2), *c.unbind())
    marks(c.resolve_conj(), c.resolve_neg(), c.imag.resolve_neg(), c.imag.resolve_conj())
    marks(c.conj_physical(), z.conj_physical(), T.tensor(c), T.as_tensor(c), T.zeros_like(c))
    marks(T.cat([c, z]), T.stack([c, c]), c[[1, 0]], c.flip(0), c.cumsum(0), c.sum(0), c @ c)
    z.resolve_conj() is z, c.resolve_neg() is c, c._base is z, c.data_ptr() == z.data_ptr()
    c.is_set_to(z), c.stride(), z.mH.stride(), c.imag.stride(), c[1, 0].item(), c.imag[0, 1].item()
    z.mul_(2j); marks(c, c.imag), c._version
    z.mH[0].fill_(1 + 1j); z, z._version
    c.add_(z.clone()); c.mul_(1j); c[0].exp_(); z
    c.copy_(z); z
    z.copy_(c); z
    z.add_(c); z
    c[0, 1] = 5j; c[[1], [0]] = 7j; c[z.real > 1] += 1j; z
    c.imag.fill_(3); c.real[0] = 9; z
    c.imag = 2; c.imag += 1; c.imag.clamp_(max=2.5); z
    c.conj_physical_(); marks(c, z)
    c.t_(); c.unsqueeze_(0); marks(c, z)
    c.index_add_(0, T.tensor([1, 1]), z.clone()); c.scatter_(1, T.tensor([[1], [0]]), 3j); z
    c.tril_(); c.cumsum_(0); c.fill_diagonal_(1j); c.masked_fill_(z.real > 3, 2j); z
    y = z.clone(); T.mul(y, 1j, out=c); marks(c, z)
    y = z.clone(); T.mm(y, y, out=z.mH); z
    y = z.clone(); T.cat([y[:1], y[:1]], out=c); T.sum(y, 0, out=c[0]); z
    T.manual_seed(0); c.uniform_(); str(z)
    T.manual_seed(0); c.normal_(); str(z)
    y = z.clone(); y.data = c; marks(y)
    c.numpy()  # raises RuntimeError
    c.imag.numpy()  # raises RuntimeError
    np.asarray(c)  # raises RuntimeError
    c.numpy(force=True), c.imag.numpy(force=True), c.real.numpy(), c.resolve_conj().numpy()
    c.__dlpack__()  # raises BufferError
    T.view_as_real(c)  # raises RuntimeError
    c.view(T.float32)  # raises RuntimeError
    c.imag.view(T.int32)  # raises RuntimeError
    str((c, c.imag, c[0, 0], z.clone().requires_grad_().mH, z.requires_grad_().conj_physical()))
    marks(*pickle.loads(pickle.dumps([c, c.imag])), copy.copy(c), *copy.deepcopy([c, c.imag]))
    a, b = reloaded([z, c]); a.mul_(2); marks(a, b, reloaded(c.imag))
    marks(reloaded(T.nn.Parameter(c)), copy.deepcopy(T.nn.Parameter(c)))
    q = z.clone().requires_grad_(); q.conj().mul_(2)  # raises RuntimeError
    y = (w[:2] * c).abs().sum(); z.mul_(2); y.backward()  # raises RuntimeError
    q = c.detach().requires_grad_(); (q * z).real.sum().backward(); q.grad.resolve_conj()
    q = z.clone().requires_grad_(); q.backward(c); q.backward(c); q.grad.resolve_conj()
    marks(z.to_sparse().conj().to_dense(), c.to_sparse().to_dense())
""")


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_the_outcome_is_the_same(snippet):
    assert outcome(gotensor, PRELUDE + snippet) == outcome(torch, PRELUDE + snippet)


@pytest.mark.parametrize(("writer", "reader"), [(gotensor, torch), (torch, gotensor)])
def test_a_saved_view_opens_in_the_other_library(writer, reader):
    file, view = io.BytesIO(), writer.tensor([1 + 2j]).conj()
    writer.save([view, view.clone().conj().imag], file)
    loaded = reader.load(io.BytesIO(file.getvalue()))
    assert [t.tolist() for t in loaded] == [[1 - 2j], [2]]


LINALG = snippets("""
    L.inv(a), L.det(a), L.slogdet(a), L.solve(a, b), L.solve(a, b, left=False), L.pinv(a)
    L.cholesky(h), L.cholesky(h, upper=True), T.cholesky_solve(b, L.cholesky(h))
    T.cholesky_inverse(L.cholesky(h)), L.matrix_power(a, -2), L.matrix_exp(a), L.lstsq(a, b)[0]
    L.solve_triangular(a, b, upper=True, left=False), L.lstsq(a[:2], b[:2], driver="gels")[0]
    [L.lu_solve(*L.lu_factor(a), b, left=l, adjoint=j) for l in both for j in both]
    L.svdvals(a), L.eigvalsh(h), L.qr(a).R.abs(), L.lu(a), L.vecdot(a, b), T.cov(a), L.norm(a)
    T.ormqr(*T.geqrf(a), b, transpose=True), T.ormqr(*T.geqrf(a), b, left=False)
    T.fft.fft2(a), T.fft.ifft(a), T.fft.hfft(a), T.fft.irfft(a), T.fft.ihfft(a.imag)
""")


def arrays(value):
    if isinstance(value, tuple | list):
        return [array for item in value for array in arrays(item)]
    # Where PyTorch's result can be an array, so must ours.
    return [value.numpy(force=isinstance(value, torch.Tensor))]


@pytest.mark.parametrize("expression", LINALG)
def test_decompositions_and_transforms_read_a_view(expression):
    def run(T):
        a, b = (T.tensor(x) for x in np.random.default_rng(0).normal(size=(2, 3, 3, 2)) @ [1, 1j])
        names = {"T": T, "L": T.linalg, "both": (True, False)}
        names |= {"a": a.mH, "b": b.conj(), "h": (a @ a.mH).conj()}
        return arrays(eval(expression, names))

    for ours, theirs in zip(run(gotensor), run(torch), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-8, 1e-8)
