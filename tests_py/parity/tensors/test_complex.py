"""Complex tensors are built, shown, promoted, viewed and differentiated as PyTorch's are."""

import numpy as np
import pytest
import torch

import gotensor
from support.outcomes import outcome, snippets

PRELUDE = """
import copy, pickle
z, grad = T.tensor([1 + 2j, -3j, 4]), T.autograd.grad
q = z.clone().requires_grad_()
"""

SNIPPETS = snippets("""
    T.tensor(1j), T.tensor([1, 2.5, True, 1j]), T.tensor([1, 2], dtype=T.cdouble)
    T.tensor([np.complex64(1j)]), T.tensor(np.complex128(1j)), T.tensor([T.tensor(1j), 2])
    T.tensor([1j], dtype=T.float32)  # raises TypeError
    T.FloatTensor([1j])  # raises TypeError
    T.set_default_dtype(T.float64); T.tensor(1j), T.full((1,), 1j), i * 1j
    T.zeros(2, dtype=T.cfloat), T.ones_like(z), T.eye(2, dtype=T.cfloat), T.full((2,), 1 - 1j)
    T.linspace(0, 2j, 3), z.new_tensor([2]), z.new_full((1,), 2j)
    T.scalar_tensor(1j, dtype=T.cfloat)
    T.full((2,), 1j, dtype=T.float32)  # raises RuntimeError
    T.rand(3, dtype=T.cfloat), T.rand_like(z.cdouble())
    str((T.randn(3, dtype=T.cfloat), T.randn(20, dtype=T.cdouble)))
    T.complex(v, x), T.complex(v.double(), v.double()), T.polar(v, v * 0)
    T.complex(v, v.double())  # raises RuntimeError
    T.complex(i, i)  # raises RuntimeError
    z.tolist(), z[0].item(), complex(z[0]), complex(scalar), bool(z[1]), f"{z[0]:.1f}"
    float(z[0])  # raises RuntimeError
    int(z[0])  # raises RuntimeError
    z.is_complex(), z.is_floating_point(), z.is_signed(), z.element_size(), z.type()
    z.dtype.is_complex, z.dtype.to_real(), T.float64.to_complex(), T.finfo(z.dtype).eps
    z.float(), z.long(), z.bool(), z.cdouble(), v.cfloat(), mask.to(T.complex128), z.half()
    z.numpy(), np.asarray(z.cdouble()[::2]), z.real.numpy(), z.imag.numpy()
    a = np.array([1j, 2, 3]); t = T.from_numpy(a[::2]); t.imag += 1; a, t
    z.numpy()[0] = 5j; z
    pickle.loads(pickle.dumps(z)), copy.deepcopy(q)
    str((z, z.cdouble(), z[0], z[:0], q, q * 2, z * 1e9, z / 7, z * 1e-6, z.expand(2, 3)))
    str((T.tensor([complex("nan+infj"), 1.5]), T.arange(2000) * 1j))
    z + v, z * v.double(), z - i, z * mask, v * 1j, v.double() + 1j, i + 1j, mask * 1j, 1j - v
    z * scalar.double(), v * T.tensor(1j, dtype=T.cdouble), z[0] * v.double(), z / 2, 2j / z[2]
    T.result_type(v, 1j), T.promote_types(T.float64, T.cfloat), T.can_cast(T.cfloat, T.float64)
    z.add(z, alpha=1j), z.sub(1, alpha=2 + 1j), z.mul_(1j), z.add_(v.double()), z.fill_(2j)
    v.add(v, alpha=1j)  # raises RuntimeError
    v.mul_(1j)  # raises RuntimeError
    v.fill_(1j)  # raises RuntimeError
    v[0] = 1j  # raises RuntimeError
    z[0] = 7; z[mask] = 2j; z[1:] = v[:2]; z
    z == z.conj(), z != 4, z.isreal(), z.isnan(), z.isfinite(), z.equal(z), T.allclose(z, z + 1e-9)
    z.nonzero(), z.any(), z.all(), z.count_nonzero(), T.where(mask, z, 1), z.logical_not()
    z.sum(), z.prod(), z.cumsum(0), z.cumprod(0), z[:2].mean(), z @ z, z.vdot(z), z.outer(z)
    T.cat([z, v]), z.flip(0), z[i], z.masked_fill(mask, 1j), z.diag().H.contiguous(), z.repeat(2)
    z.real, z.imag, T.view_as_real(z), v.real, T.view_as_complex(x[:, :2].contiguous())
    z.real.mul_(2); z.imag[0] = 9; T.view_as_real(z)[2, 1] = 1; z, z._version
    z.real = v; z.imag = 5; z
    z.view(T.float32), T.ones(4).view(T.cfloat)
    v.imag  # raises RuntimeError
    T.view_as_real(v)  # raises RuntimeError
    T.view_as_complex(x)  # raises RuntimeError
    T.view_as_complex(x[:, :2])  # raises RuntimeError
    T.view_as_complex(x.t())  # raises RuntimeError
    z < z  # raises NotImplementedError
    z.max()  # raises NotImplementedError
    z.floor()  # raises NotImplementedError
    z.sign()  # raises NotImplementedError
    z.clamp(0, 1)  # raises NotImplementedError
    z % 2  # raises NotImplementedError
    z.relu()  # raises NotImplementedError
    q.sum().backward()  # raises RuntimeError
    q.real.mul_(2)  # raises RuntimeError
    (q * w).real.sum().backward(); q.grad + 0, w.grad + 0
    q.imag.sum().backward(); q.cdouble().real.sum().backward(); q.grad
    grad(q.float().sum(), q), grad(w.cfloat(), w, z)[0] + 0, grad(q.conj(), q, z)[0] + 0
""")

# Functions of the complex matrices a and b, and the real one r.
FUNCTIONS = snippets("""
    a * b + r - a / b + 2j / a
    a.add(b, alpha=2j) + a.sub(r, alpha=1j) + a.addcmul(a, b, value=1j) + a.addcdiv(r, b, value=2j)
    a**2 + a**b + a**0.5 + a**-1 + r**b + a ** (1 + 1j) + 2**a
    T.tensor(2j, dtype=a.dtype) ** a
    a.exp() + a.log() + a.sqrt() + a.rsqrt() + a.reciprocal() + a.expm1() + a.log1p() + a.log2()
    a.sin() + a.cos() + a.tan() + a.asin() + a.acos() + a.atan() + a.sinh() + a.cosh()
    a.abs() + b.angle()
    a.sgn() * b.conj()
    T.polar(r, a.real) * T.complex(r, b.imag)
    a @ b.mH + a.addmm(a, b, beta=1j, alpha=2j) + a @ b[0] + F.linear(a, b, a[0])
    a[0].dot(b[0]) * a[1].vdot(b[1]) + T.einsum("ij,jk->ki", a, b)
    a.sum(0) * b.mean() + a.cumsum(1) * b
    a.prod() + b.prod(0) + a.cumprod(1)
    a.norm() + b.var() + a.std(0) + a.norm(1)
    a.lerp(b, 0.5j) + a.lerp(b, a)
    T.where(r > 1, a, b) * T.cat([a, b])[[0, 4, 0]] * a.t().tril()
    F.conv1d(a[None], b[:, :, None], a[0])
    T.view_as_complex(T.view_as_real(a.resolve_conj()).flip(-1) * r[..., None]) * a
    y = a * 1; y.real.mul_(r); y.imag[0] = r[1] ** 2; result = y * y
    y = a * 1; part = y.imag; y.mul_(b); result = part * part
    y = a * 1; T.view_as_real(y.t()[1:]).mul_(r[0, :2]); result = y * b
    y = T.stack([r, r * r], -1); T.view_as_complex(y)[1:].mul_(a[:2]); result = y * y
    y = a * 1; y[0] = r[0]; y[1].mul_(b[1]); y.div_(b); result = y.exp_()
    y = a * 1; y.conj().mul_(b); result = y * y
    y = a * 1; y.mH[1:].add_(b[:2]).exp_(); result = y * b
    y = a * 1; c = y.conj(); y.mul_(b); result = c * c
    y = a * 1; y.conj().imag.mul_(r); y.H.real[0] = r[1]; result = y * y
    y = a * 1; part = y.conj().imag; y[0] *= b[0]; result = part * part
    y = (a * 1).conj(); y[0] = b[0]; y.conj()[1].mul_(b[1]); result = y * y
    y = a * 1; y.conj()[[0, 2]] = b[:2]; y.mH.addmm_(a, b); result = y * y
    a.conj().as_strided((2, 2), (1, 1)) * b.conj().imag[:2, :2]
""")


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_the_outcome_is_the_same(snippet):
    assert outcome(gotensor, PRELUDE + snippet) == outcome(torch, PRELUDE + snippet)


def value_and_two_derivatives(library, function, conjugated=False):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 3, 3, 2)) @ [1, 1j]
    inputs = [library.tensor(x, requires_grad=True) for x in (a, b, rng.uniform(0.5, 2, (3, 3)))]
    names = dict(zip("abr", inputs, strict=True), T=library, F=library.nn.functional)
    if conjugated:
        names |= {"a": inputs[0].conj(), "b": inputs[1].mH}
    exec(function if "result" in function else f"result = {function}", names)
    found = outputs = [names["result"]]
    for _ in range(2):
        weights = [library.tensor(rng.normal(size=(*y.shape, 2)) @ [1, 1j]) for y in outputs]
        loss = sum((y * w).real.sum() for y, w in zip(outputs, weights, strict=True))
        loss = loss + sum(x.abs().square().sum() for x in inputs)
        outputs = library.autograd.grad(loss, inputs, create_graph=True)
        found = [*found, *outputs]
    return [y.detach().resolve_conj().numpy() for y in found]


@pytest.mark.parametrize("conjugated", [False, True])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_values_and_two_derivatives_agree(function, conjugated):
    ours, theirs = (value_and_two_derivatives(T, function, conjugated) for T in (gotensor, torch))
    for actual, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-10, strict=True)
