"""What programs do with vmap, torch.func and forward mode, beside PyTorch."""

import importlib

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare_quietly
from support.outcomes import snippets

PRELUDE = """
from itertools import product
nn, F, fw = T.nn, T.nn.functional, T.autograd.forward_ad
x, y, v, m = T.randn(4, 3), T.randn(4, 3), T.randn(3), T.randn(3, 3)
w, i = T.randn(3, requires_grad=True), T.tensor([2, 0, 1, 1])

def put(target, index, value):
    target[index] = value
    return target

def bend(u):
    return (u.sin() * u.flip(0) + u.cumsum(0) ** 3) @ m

def energy(u):
    return bend(u).tanh().square().sum()

def pendulum(u):
    out = T.zeros(3)
    out[0] = u[1] * u[2]
    tail = out[1:]
    tail += u[:2].sin()
    out[2] *= u[0]
    return out * tail.sum()

def per_sample(net, inputs, **options):
    def loss(weights, one):
        result = functional_call(net, weights, one[None])
        return (result[0] if isinstance(result, tuple) else result).sin().mean()
    weights = {name: p.detach() for name, p in net.named_parameters()}
    return vmap(grad(loss), (None, 0), **options)(weights, inputs)

def ensemble(make, inputs, in_dim=None):
    nets = [make() for _ in range(3)]
    state = stack_module_state(nets)
    result = vmap(lambda s, u: functional_call(nets[0], s, u), (0, in_dim))(state, inputs)
    result.square().sum().backward()
    return result, [p.grad for p in state[0].values()], state[1]

def pushed(net, inputs):
    weights = dict(net.named_parameters())
    tangents = {name: T.randn_like(p) for name, p in weights.items()}
    return jvp(lambda p: functional_call(net, p, inputs), (weights,), (tangents,))

def dual(function, *primals):
    with fw.dual_level():
        result = function(*(fw.make_dual(p, T.randn_like(p)) for p in primals))
        return tuple(fw.unpack_dual(result)), result.requires_grad

def mlp():
    return nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 2))

def convnet(norm):
    return nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1), norm, nn.ReLU(inplace=True), nn.MaxPool2d(2),
        nn.Conv2d(4, 4, 2, groups=2), nn.ConvTranspose2d(4, 2, 2, stride=2),
        nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(8, 3),
    )

class Cube(T.autograd.Function):
    generate_vmap_rule = True
    @staticmethod
    def forward(u, scale=2):
        return scale * u**3, u.argmax()
    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.scale = inputs[1]
        ctx.mark_non_differentiable(output[1])
        ctx.save_for_backward(inputs[0])
        ctx.save_for_forward(inputs[0])
    @staticmethod
    def backward(ctx, g, _):
        return ctx.scale * 3 * g * ctx.saved_tensors[0] ** 2, None
    @staticmethod
    def jvp(ctx, t, _):
        return ctx.scale * 3 * t * ctx.saved_tensors[0] ** 2, None

class Product(T.autograd.Function):
    generate_vmap_rule = True
    forward = staticmethod(lambda a, b: (a * b).exp())
    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs, output)
    @staticmethod
    def backward(ctx, g):
        a, b, result = ctx.saved_tensors
        return g * result * b, g * result * a

class ByNumPy(T.autograd.Function):
    forward = staticmethod(lambda u: T.from_numpy(2.0 ** u.detach().numpy()))
    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(output)
        ctx.save_for_forward(output)
    backward = jvp = staticmethod(lambda ctx, g: g * ctx.saved_tensors[0] * 0.5)
    vmap = staticmethod(lambda info, dims, u: (ByNumPy.apply(u), dims[0]))

class Old(T.autograd.Function):
    @staticmethod
    def forward(ctx, u):
        ctx.result = u.exp()
        return ctx.result
    backward = jvp = staticmethod(lambda ctx, g: g * ctx.result)

class Doubling(T.autograd.Function):
    forward = staticmethod(lambda u: u.mul_(2))
    setup_context = staticmethod(lambda ctx, inputs, output: ctx.mark_dirty(inputs[0]))
    backward = staticmethod(lambda ctx, g: g * 2)
    jvp = staticmethod(lambda ctx, t: t.mul_(2))

class NoRule(T.autograd.Function):
    forward = staticmethod(lambda u: u * 2)
    setup_context = staticmethod(lambda ctx, inputs, output: None)
    backward = staticmethod(T.autograd.function.once_differentiable(lambda ctx, g: g * 2))

def without_grad(function, *args):
    with T.no_grad():
        return function(*args)

def over_reverse():
    with fw.dual_level():
        point = fw.make_dual(w, v)
        (slope,) = T.autograd.grad(energy(point), point, create_graph=True)
        result = tuple(fw.unpack_dual(slope))
    return result, slope + 1, fw.unpack_dual(slope).tangent, T.autograd.grad(result[1].sum(), w)

def residual(net, points):
    field = lambda p: net(p).sum()
    laplacian = vmap(lambda p: hessian(field)(p).trace())(points)
    (laplacian + vmap(grad(field))(points)[:, 0]).square().mean().backward()
    return [p.grad for p in net.parameters() if p.dim() == 2]

def kernel(net):
    weights = {name: p.detach() for name, p in net.named_parameters()}
    single = lambda p, u: functional_call(net, p, u[None])[0]
    def entry(a, b):
        _, pull = vjp(lambda p: single(p, a), weights)
        return vmap(lambda e: jvp(lambda p: single(p, b), (weights,), pull(e))[1])(T.eye(2))
    jacobians = vmap(jacrev(single), (None, 0))(weights, x)
    return vmap(vmap(entry, (None, 0)), (0, None))(x, y), jacobians

def adapted(net):
    def loss(p, u):
        return functional_call(net, p, u).square().mean()
    def task(u):
        p = dict(net.named_parameters())
        g = grad(loss)(p, u)
        return loss({name: p[name] - 0.1 * g[name] for name in p}, u.cos())
    vmap(task)(T.randn(2, 4, 3)).sum().backward()
    return [p.grad for p in net.parameters()]

def escaped(transform, point):
    kept = []
    transform(lambda u: (kept.append(u * 2), u.sum())[1])(point)
    return kept[0] + 1, kept[0].tolist()
"""

VALUES = snippets("""
    vmap(T.dot)(x, y), vmap(T.add, (1, None), 1)(x, y[:, 0]), vmap(lambda u: v)(x)
    vmap(lambda d, k=1: {"a": d["p"] * k, "b": (d["q"].sum(), 3)}, ({"p": None, "q": 1},), \
        {"a": None, "b": (0, None)})({"p": v, "q": x}, k=2)
    vmap(vmap(T.mul, (None, 0)), (0, None))(x, y), vmap(bend, chunk_size=3)(x), vmap(T.sin)(x[:0])
    vmap(lambda s, u: s * u, (0, None))(v.double(), x)
    vmap(lambda s: s + i)(v)
    vmap(lambda s: s * 2.5)(i)
    vmap(lambda u: (u.view(-1, 1).t().unsqueeze(0), u.shape[0] * u.expand(2, 3)[1, 1:]), 1)(m)
    vmap(lambda u: u.mul_(2)[1:].add_(1))(x), x
    vmap(lambda u: put(u.new_zeros(2, 3), 1, u))(x)
    vmap(lambda u, k: put(u.clone(), k[None], 7.0))(x, i), vmap(lambda u, k: u[k[None]])(x, i)
    vmap(lambda k: (m[k], m[:, k], x.view(2, 2, 3)[k % 2, :, k]))(i.view(2, 2))
    vmap(lambda u, k: put(u.clone(), (k, slice(None)), u[:2] * 2))(T.randn(2, 4, 3), \
        T.tensor([[0, 2], [1, 0]]))
    vmap(lambda u: T.where(u.sum() > 0, u, -u).unsqueeze_(0))(x)
    vmap(T.linalg.inv)(T.randn(2, 3, 3) + 4 * T.eye(3))
    vmap(lambda u: T.distributions.Normal(u, u.exp()).log_prob(v))(x)
    vmap(lambda u: u + T.randn(3), randomness="different")(x)
    vmap(lambda u: u + T.rand(3), randomness="same")(x)
    vmap(lambda u: F.dropout(u), randomness="different")(x)
    vmap(T.randn_like, randomness="different")(x)
    vmap(lambda u: u + T.rand(3), randomness="same", chunk_size=3)(x)
    vmap(F.dropout, randomness="same")(x)
    vmap(vmap(lambda u: u + T.rand(()), randomness="same"), randomness="different")(x)
    T.autograd.grad(vmap(lambda u: energy(u * w))(x).sum(), w)
    without_grad(vmap(lambda u: u * w), x).requires_grad
    T.autograd.grad(vmap(lambda u: (u * without_grad(lambda: u[1])).sum())(x * w).sum(), w)
    grad(energy)(v)
    grad_and_value(lambda a, b: ((a * b).sum(), a), (1, 0), True)(v, w)
    grad(lambda u: w.sum())(v)
    grad(lambda u: u * u.item() if u > 0 else u)(T.tensor(2.0))
    grad(lambda u: (u * u.detach()).sum())(v)
    grad(grad(grad(T.sin)))(v[0]), grad(grad(lambda u: u * without_grad(T.square, u)))(v[0])
    without_grad(grad(energy), w).requires_grad
    grad(energy)(w).requires_grad
    T.autograd.grad(grad(energy)(w).sum(), w)
    grad(lambda a: a * grad(lambda b: a * b * b)(a + 1))(v[0]), jacrev(grad(energy))(v[0].expand(3))
    jvp(lambda a: a * jvp(lambda b: a * b * b, (a,), (a,))[1], (v,), (w,))
    [outer(inner(energy))(v) for outer, inner in product([jacrev, jacfwd], [grad, jacrev, jacfwd])]
    [a(b(c(energy)))(v / 4) for a, b, c in product([jacrev, jacfwd], repeat=3)]
    [t(vmap(bend))(x) for t in (jacrev, jacfwd)], [vmap(t(bend))(x) for t in (jacrev, jacfwd)]
    [t(pendulum)(v) for t in (jacrev, jacfwd)]
    hessian(lambda u: pendulum(u).prod())(v)
    dual(pendulum, v)
    [t(lambda a, d: ({"s": a * d["k"], "t": a.sum()}, a), (0, 1), has_aux=True)(v, \
        {"k": x}) for t in (jacrev, jacfwd)]
    jacrev(bend, chunk_size=1)(v)
    jacrev(lambda u: (bend(u), u[:2]), chunk_size=2)(v)
    jacrev(T.sin)(v[:0])
    vjp(lambda a, b: (a * b, b.exp()), v, x)[1]((y, x)), vjp(T.exp, v.cfloat() * 1j)[1](w.cfloat())
    jvp(lambda u: (u.sort()[0], u.argmax(), m), (v,), (w,))
    jvp(lambda z: (z * z.conj()).abs() + z.imag, (v * (1 + 2j),), (v * 1j,))
    linearize(bend, v)[1](x[0])
    escaped(grad, v)
    jacfwd(lambda u: u * T.tensor(u))(v), dual(lambda u: T.tensor(u) + 1, v)
    dual(lambda u: T.autograd.grad(energy(u.requires_grad_()), u, create_graph=True)[0], v)
    escaped(jacrev, w)
    grad(lambda u: T.autograd.grad(energy(u), u, create_graph=True)[0].sum())(v)
    per_sample(convnet(nn.GroupNorm(2, 4)), T.randn(3, 2, 6, 6))
    per_sample(convnet(nn.BatchNorm2d(4)).eval(), T.randn(3, 2, 6, 6), chunk_size=2)
    per_sample(replace_all_batch_norm_modules_(convnet(nn.BatchNorm2d(4))), T.randn(3, 2, 6, 6))
    per_sample(nn.Sequential(nn.Embedding(5, 4, 0), nn.TransformerEncoderLayer(4, 2, 8, 0.0, \
        batch_first=True)), T.randint(5, (3, 6)))
    per_sample(nn.Sequential(nn.Linear(3, 4), nn.Dropout(), nn.RMSNorm(4)), x, \
        randomness="different")
    per_sample(nn.Sequential(nn.Conv1d(1, 2, 2, padding=1, padding_mode="reflect"), \
        nn.InstanceNorm1d(2), nn.Upsample(7, mode="linear")), x[:, None])
    ensemble(mlp, x), ensemble(mlp, T.randn(3, 4, 3), 0)
    ensemble(lambda: convnet(nn.BatchNorm2d(4)), T.randn(3, 2, 6, 6))
    pushed(convnet(nn.LayerNorm(6)), T.randn(3, 2, 6, 6)), pushed(nn.GRUCell(3, 2), x)
    residual(mlp(), x), kernel(mlp()), adapted(mlp())
    hessian(lambda u: F.cross_entropy(u, i))(x), jacfwd(lambda u: T.linalg.eigvalsh(u @ u.T))(m)
    [t(lambda u: Cube.apply(u)[0])(v) for t in (jacrev, jacfwd)]
    vmap(Cube.apply)(x)
    hessian(lambda u: Cube.apply(u, 3)[0].sum())(v)
    [t(vmap(lambda u: Cube.apply(u)[0]))(x) for t in (jacrev, jacfwd)]
    vmap(vmap(Cube.apply))(x.view(2, 2, 3))
    T.autograd.grad(vmap(Product.apply, (0, None))(x, w).sum(), w)
    vmap(grad(lambda a, b: Product.apply(a, b).sum()), (None, 0))(v, x)
    vmap(ByNumPy.apply, 1)(x)
    vmap(hessian(lambda u: ByNumPy.apply(u).prod()))(x)
    jacrev(NoRule.apply)(v)
    dual(Old.apply, v)
    dual(lambda u: Cube.apply(u)[0], w)
    dual(lambda u: Doubling.apply(u * u), v)
    jacrev(lambda u: Doubling.apply(u * u))(v)
    dual(mlp(), x)
    dual(lambda u: u.detach(), v)
    over_reverse()
    vmap(lambda t: dual(lambda u: u, v)[1] or t, randomness="same")(x), dual(vmap(energy), x)
    [T.autograd.functional.jacobian(lambda a, b: (bend(a), a * b), (v, x), vectorize=True, \
        strategy=s) for s in ("reverse-mode", "forward-mode")]
    [T.autograd.functional.hessian(lambda a, b: (a * b).sin().sum() ** 2, (v, w), \
        vectorize=True, outer_jacobian_strategy=s) for s in ("reverse-mode", "forward-mode")]
    net = convnet(nn.BatchNorm2d(4)); T.autograd.grad(net(T.randn(2, 2, 6, 6)), \
        [*net.parameters()], T.randn(3, 2, 3), is_grads_batched=True)
    result = bend(w); vmap(lambda e: T.autograd.grad(result, w, e, retain_graph=True))(x)
    T.autograd.gradcheck(lambda u: (Old.apply(u), u.softmax(0)), w.double(), check_forward_ad=True)
    T.autograd.gradcheck(ByNumPy.apply, w.double(), check_forward_ad=True, \
        check_backward_ad=False, raise_exception=False)
    T.autograd.gradgradcheck(lambda u: u.cumprod(0).tanh(), w.double(), \
        v.double().requires_grad_(), check_fwd_over_rev=True)
    kept = []; vmap(lambda u: (kept.append(repr(u)), \
        u)[1])(m); grad(lambda u: (kept.append(repr(u)), u.sum())[1])(v); kept
""")

ERRORS = snippets("""
    vmap(T.add)(x, v)
    vmap(T.add)(x, 2)
    vmap(T.add, (0,))(x, y)
    vmap(T.sin, 2)(x)
    vmap(T.sin, None)(x)
    vmap(T.sin, [0])(x)
    vmap(T.sin, (None,))(x)
    vmap(lambda: v)()
    vmap(lambda u: 3)(x)
    vmap(T.sin, out_dims=None)(x)
    vmap(T.sin, out_dims=(0, 0))(x)
    vmap(T.sin, out_dims=3)(x)
    vmap(T.sin, out_dims="a")(x)
    vmap(T.sin, randomness="some")
    vmap(T.sin, chunk_size=0)
    vmap(lambda u: u if u.sum() > 0 else -u)(x)
    vmap(lambda u: T.tensor(u.tolist()))(x)
    vmap(lambda u: T.from_numpy(u.numpy()))(x)
    vmap(lambda u: u[u > 0])(x)
    vmap(T.nonzero)(x)
    vmap(lambda u: u + T.rand(3))(x)
    vmap(nn.Dropout())(x)
    vmap(T.bernoulli, randomness="same")(x.sigmoid())
    vmap(lambda u: v.uniform_(), randomness="different")(x)
    vmap(lambda u: v.add_(u))(x)
    vmap(lambda u: put(T.zeros(2, 3), 0, u))(x)
    vmap(grad(lambda u: put(T.zeros(2, 3), 0, u).sum()))(x)
    vmap(nn.BatchNorm1d(3))(T.randn(2, 4, 3))
    vmap(lambda u: u.sum(1))(x)
    vmap(lambda u: u @ y[:, 0])(x)
    vmap(lambda u: u.requires_grad_())(x)
    vmap(lambda u: (u * w).sum().backward())(x)
    vmap(lambda k: v[k[None]])(i + 2)
    vmap(Old.apply)(x)
    vmap(NoRule.apply)(x)
    escaped(vmap, x)
    grad(T.sin)(v)
    grad(lambda u: 2.0)(v)
    grad(lambda u: (u.sum(), u.sum()))(v)
    grad(T.sum)(i)
    grad(T.sum)(2.0)
    grad(T.sum, 1)(v)
    grad(T.dot, (0, 0))(v, v)
    grad(T.sum, has_aux=True)(v)
    grad(lambda u: (u.sum(), 2), has_aux=True)(v)
    grad(lambda u: u.sum().backward())(v)
    grad(lambda u: u.exp().add_(1).sum())(v)
    grad(lambda u: Old.apply(u).sum())(v)
    grad(lambda u: T.utils.checkpoint.checkpoint(energy, u, use_reentrant=False))(v)
    vjp(T.sin, v)[1](x)
    vjp(T.sin, v)[1]((v, v))
    vjp(T.argmax, v)
    jvp(T.sin, v, v)
    jvp(T.sin, (v,), (x,))
    jvp(T.sin, (v,), (v, v))
    jvp(lambda u: m, (v,), (v,), strict=True)
    jvp(NoRule.apply, (v,), (v,))
    jacrev(T.sin)(v.cfloat())
    jacfwd(lambda u: u * 1j)(v)
    jacfwd(F.dropout)(v)
    fw.make_dual(v, v)
    dual(lambda u: dual(T.sin, v), v)
    dual(lambda u: fw.make_dual(i, i), v)
    stack_module_state([])
    stack_module_state([mlp(), mlp().eval()])
""")


def run(library, snippet):
    importlib.import_module(f"{library.__name__}.utils.checkpoint")
    names = {"T": library, **vars(importlib.import_module(f"{library.__name__}.func"))}
    exec(PRELUDE, names)
    before, _, last = snippet.rpartition("; ")
    exec(before, names)
    return eval(last, names)


@pytest.mark.parametrize("snippet", VALUES)
def test_the_values_agree(snippet):
    compare_quietly(lambda library: run(library, snippet), 2e-4)


@pytest.mark.parametrize("snippet", ERRORS)
def test_the_errors_agree(snippet):
    classes = []
    for library in (gotensor, torch):
        with pytest.raises(Exception) as caught:
            run(library, snippet)
        classes.append(caught.type)
    assert classes[0] is classes[1] and not issubclass(caught.type, NameError | AttributeError)
    assert not gotensor._C._are_functorch_transforms_active() and gotensor.is_grad_enabled()
