"""Random programs of views and writes: each nesting of transforms against loops and autograd."""

import random

import pytest

import gotensor as T
from gotensor.autograd import forward_ad, functional
from gotensor.func import grad, jacfwd, jacrev, vmap
from gotensor.testing import assert_close

# Each view of a 3 x 3 tensor is one too, so that any two fit together.
VIEWS = ["{}", "{}.t()", "{}[:]", "{}[None][0]", "{}.unflatten(1, (3, 1)).squeeze(2)"]
PARTS = ["[0]", "[:, 1]", ".diagonal()", "[2, :]", ".unfold(0, 3, 1)[0, 2]"]
STEPS = [
    "{a} = {u}",
    "{a} = {u}.sin() * {v}",
    "{a} = {u}{p}.expand(3, 3) + weight",
    "{a} = {u}.detach() * {v}",
    "{a} = T.cat([{u}[:1], {v}[1:]])",
    "{a} = ({u} @ weight).softmax(1)",
    "{a} = fresh(x)",
    "{a} = T.view_as_real((T.complex({u} * 1, {v} * 1).conj() * 1j).t())[..., 1]",
    "{u}{p}.copy_({v}{q} * 0.5)",
    "{u}{p}.add_({v}{q}.clone().cos())",
    "{u}{p}.mul_(weight{q})",
    "{u}.mul_({v}.tanh())",
    "{u}[1:, 0] = 0.25",
    "{u}[picks] = {v}[:2] + 1",
    "{u}.index_add_(1, picks, {v}[:, 1:] * 1)",
    "{u}.masked_fill_(weight > 0, 0.5)",
]


def program(seed, fresh, weight):
    choose = random.Random(seed).choice
    lines = ["a, b, c = x * 1, x.cos(), fresh(x)"]
    for _ in range(8):
        u, v = (choose(VIEWS).format(choose("abc")) for _ in range(2))
        lines.append(
            choose(STEPS).format(a=choose("abc"), u=u, v=v, p=choose(PARTS), q=choose(PARTS))
        )
    code = compile("\n".join(lines), "\n".join(lines), "exec")

    def function(x):
        names = {"T": T, "x": x, "fresh": fresh, "weight": weight, "picks": T.tensor([2, 0])}
        exec(code, names)
        return (names["a"] + 2 * names["b"].t() + 3 * names["c"]).sin().sum()

    return function


@pytest.mark.parametrize("seed", range(100))
def test_transforms_agree_with_loops_and_autograd(seed):
    weight = T.randn(3, 3, dtype=T.float64, requires_grad=True)
    xs = T.randn(2, 3, 3, dtype=T.float64)
    plain = program(seed, lambda x: T.ones(3, 3, dtype=x.dtype), weight)
    batched = program(seed, lambda x: x.new_ones(3, 3), weight)
    values = T.stack([plain(x) for x in xs])
    assert_close(vmap(batched, 1)(xs.transpose(0, 1).contiguous()), values)

    def by_weight(slopes):
        return T.autograd.grad((slopes * xs).sum() + weight.sum(), weight)

    try:
        slopes = T.stack([functional.jacobian(plain, x, create_graph=True) for x in xs])
        curvature, outer = functional.hessian(plain, xs[0]), by_weight(slopes)
    except RuntimeError as error:
        assert "modified in place" in str(error)
        return
    assert_close(jacfwd(plain)(xs[0]), slopes[0])
    assert_close(vmap(jacfwd(batched))(xs), slopes)
    assert_close(grad(lambda batch: vmap(batched)(batch).sum())(xs), slopes)
    assert_close(jacfwd(grad(plain))(xs[0]), curvature)
    assert_close(jacrev(grad(plain))(xs[0]), curvature)
    assert_close(jacfwd(jacfwd(plain))(xs[0]), curvature)
    each = vmap(grad(batched))(xs)
    assert_close(each, slopes)
    assert_close(by_weight(each), outer)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(xs[0].clone().requires_grad_(), xs[1])
        (slope,) = T.autograd.grad(plain(dual) + dual.square().sum(), dual)
        assert_close(
            forward_ad.unpack_dual(slope).tangent, T.tensordot(curvature, xs[1]) + 2 * xs[1]
        )
