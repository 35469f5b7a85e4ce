"""Operators that a program defines, and `ops`, behave as in PyTorch."""

from collections.abc import Sequence

import pytest
import torch

import gotensor
from support.outcomes import outcome, snippets

pytestmark = pytest.mark.filterwarnings("ignore")
each_library = pytest.mark.parametrize("T", [gotensor, torch], ids=lambda T: T.__name__)


def test_a_schema_is_inferred_from_annotations():
    def schema(T):
        def f(
            a: T.Tensor,
            b: list[T.Tensor],
            c: T.Tensor | None,
            d: Sequence[int],
            e: float = 1.5,
            *,
            g: T.dtype | None = None,
            h: bool = True,
        ) -> tuple[T.Tensor, list[T.Tensor]]: ...

        return T.library.infer_schema(f, mutates_args={"c"}, op_name="f")

    assert schema(gotensor) == schema(torch)


@each_library
def test_a_custom_operator_with_all_its_registrations(T):
    @T.library.custom_op("tests::scaled", mutates_args=())
    def scaled(xs: list[T.Tensor], by: float = 2.0, *, shift: int = 0) -> tuple[T.Tensor, T.Tensor]:
        assert type(by) is float and not T.is_grad_enabled()
        return xs[0] * by + shift, xs[1] * xs[1]

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        assert keyword_only_inputs == {"shift": 1}
        ctx.save_for_backward(inputs[0][1])
        ctx.by = inputs[1]

    def backward(ctx, first, second):
        return [first * ctx.by, second * 2 * ctx.saved_tensors[0]], None

    x, y = (T.full((2,), value, requires_grad=True) for value in (1.0, 5.0))
    with pytest.raises(RuntimeError):
        scaled([x, y])[0].sum().backward()
    with pytest.raises(RuntimeError):
        scaled([x.to("meta"), y.to("meta")])

    scaled.register_autograd(backward, setup_context=setup_context)
    sum(T.ops.tests.scaled([x, y], 3, shift=1)).sum().backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([3, 3], [10, 10])

    scaled.register_fake(lambda xs, by=2, shift=0: (xs[0].new_empty(7), xs[1].new_empty(0)))
    scaled.register_autocast("cpu", T.bfloat16)
    with T.no_grad():
        assert scaled([x.to("meta"), y.to("meta")])[0].shape == (7,)
        with T.autocast("cpu"):
            assert T.ops.tests.scaled.default([x, y])[0].dtype is T.bfloat16
        scaled.register_kernel("cpu", lambda xs, by=2, shift=0: (xs[0] * 0, xs[1] * 0))
        assert scaled([x, y])[0].tolist() == [0, 0]
        with scaled.set_kernel_enabled("cpu", False):
            assert scaled([x, y])[0].tolist() == [2, 2]


@each_library
def test_a_write_by_an_operator_is_noticed_by_autograd(T):
    @T.library.custom_op("tests::clear", mutates_args={"x"})
    def clear(x: T.Tensor) -> None:
        x.numpy()[:] = 0

    w, x = T.ones(2, requires_grad=True), T.ones(2)
    y = (w * x).sum()
    assert clear(x) is None and x.tolist() == [0, 0]
    with pytest.raises(RuntimeError):
        y.backward()
    with pytest.raises(RuntimeError):
        clear.register_autograd(lambda ctx: None)


@each_library
def test_a_library_defines_overloads_and_can_be_undone(T):
    x = T.ones(2, requires_grad=True)
    with T.library._scoped_library("scoped", "DEF") as library:
        library.define("grow(Tensor x, int[2] by=[1, 2], str how='a,b') -> Tensor")
        library.define("grow.two(Tensor x, Tensor y) -> Tensor")
        library.impl("grow", lambda x, by=(1, 2), how="a,b": x * sum(by) * len(how))
        grow = T.ops.scoped.grow
        assert sorted(grow.overloads()) == ["default", "two"]
        assert (str(grow), str(grow.two)) == ("scoped.grow", "scoped.grow.two")
        assert (grow(x).tolist(), grow(x, 2, "a").tolist()) == ([9, 9], [4, 4])
        assert T.autograd.grad(grow(x).sum(), x)[0].tolist() == [9, 9]
        with pytest.raises(NotImplementedError):
            grow(x, x)
        T.library.impl("scoped::grow.two", "cpu", lambda x, y: x - y, lib=library)
        assert grow(x, y=x).tolist() == [0, 0]
        for arguments in ((), (x, "text"), (x, 1, "a", 2)):
            with pytest.raises(RuntimeError):
                grow(*arguments)
        with pytest.raises(RuntimeError):
            library.define("grow(Tensor x) -> Tensor")
    assert not hasattr(T.ops.scoped, "grow")


@each_library
def test_bad_definitions_are_refused(T):
    def unannotated(x) -> T.Tensor: ...
    def of_a_dict(x: dict) -> T.Tensor: ...
    def fine(x: T.Tensor) -> T.Tensor: ...

    for function, mutated in ((unannotated, ()), (of_a_dict, ()), (fine, ["y"])):
        with pytest.raises(ValueError):
            T.library.custom_op("tests::bad", function, mutates_args=mutated)
    with pytest.raises(RuntimeError):
        T.library.register_fake("tests::undefined", fine)
    with pytest.raises(OSError):
        T.ops.load_library("no_such_library.so")


ATEN = snippets("""
    A.add(x, v), A.add.Tensor(x, v, alpha=2), A.mul.Scalar(x, 2), A.add_(x, 1), A.relu(self=x)
    A.sum.dim_IntList(x, [1], True), tuple(A.max.dim(x, 0)), A.view(x, [3, 2]), A.t(x), A.mm(x, x.T)
    A.slice.Tensor(x, -1, 1), A.select.int(x, 0, 1), A.index.Tensor(x, [None, i]), A.alias(x)
    A._softmax(x * 0, 0, False), A._to_copy(x, dtype=T.int32), A._unsafe_view(x, [6])
    A.sym_size(x, 1), A.sym_numel(x)
    A.linalg_vector_norm(x, 1), A.special_expit(empty), A.gelu(empty), A.linear(x, x), A.cat([v, v])
    A.einsum("ij,j", [x, v]), A.expand(v, [2, 3]), A.zeros([2]), A._local_scalar_dense(scalar)
    A.upsample_nearest2d(x[None, None], [4, 3]), A.constant_pad_nd(v, [1, 1], 7)
""")


@pytest.mark.parametrize("code", ATEN)
def test_aten_names_lead_to_the_operators(code):
    form = "A = T.ops.aten; {}"
    assert outcome(gotensor, code, form) == outcome(torch, code, form)


@each_library
@pytest.mark.parametrize(
    "gradients",
    [
        lambda g: ([g], [g]),
        lambda g: ([g, g],),
        lambda g: ([g], [g, g]),
        lambda g: ([g, g], [g], g),
    ],
    ids=["a short list", "an input left out", "lists swapped", "one too many"],
)
def test_a_backward_must_give_each_tensor_its_gradient(T, gradients):
    @T.library.custom_op("tests::total", mutates_args=())
    def total(xs: list[T.Tensor], ys: list[T.Tensor]) -> T.Tensor:
        return xs[0] + xs[1] + ys[0]

    total.register_autograd(lambda ctx, g: gradients(g))
    a, b, c = (T.ones(1, requires_grad=True) for _ in range(3))
    with pytest.raises(RuntimeError):
        total([a, b], [c]).backward()


@pytest.mark.parametrize(
    "call",
    [
        lambda aten, x, y: aten.add.Scalar(x, 1, 2),
        lambda aten, x, y: aten.sub_.Scalar(x, 1, 2),
        lambda aten, x, y: aten.add(x, x, alpha=3),
        lambda aten, x, y: aten.mse_loss(x, -x, 0),
        lambda aten, x, y: aten.l1_loss(x, -x),
        lambda aten, x, y: aten.soft_margin_loss(x, -x, reduction=2),
        lambda aten, x, y: aten.smooth_l1_loss(x, -x, 2, 0.5),
        lambda aten, x, y: aten.huber_loss(x, -x, 2, 0.5),
        lambda aten, x, y: aten.binary_cross_entropy(x, x, x[0], 2),
        lambda aten, x, y: aten.nll_loss(x, y, None, 2, 0),
        lambda aten, x, y: aten.cross_entropy_loss(x, y, x[0], 0, -100, 0.1),
    ],
)
def test_aten_takes_the_dispatchers_arguments(call):
    ours, theirs = (
        call(T.ops.aten, T.tensor([[0.1, 0.7], [0.4, 0.2]]), T.tensor([0, 1]))
        for T in (gotensor, torch)
    )
    torch.testing.assert_close(torch.tensor(ours.tolist()), theirs)
