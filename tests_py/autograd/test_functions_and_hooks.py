"""Python code in the backward pass: `autograd.Function` and hooks."""

import gc

import pytest

import gotensor
from gotensor.autograd import Function, grad
from gotensor.autograd.function import once_differentiable


@pytest.fixture
def w(device):
    return gotensor.tensor([1.0, 2, 3], device=device, requires_grad=True)


def function_of(forward, backward):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (Function,), methods).apply


class ScaledSquare(Function):
    @staticmethod
    def forward(ctx, x, scale):
        assert not gotensor.is_grad_enabled()
        ctx.save_for_backward(x, None)
        ctx.scale = scale
        return x * x * scale

    @staticmethod
    def backward(ctx, gradient):
        x, nothing = ctx.saved_tensors
        assert nothing is None
        assert ctx.needs_input_grad == (True, False)
        return gradient * x * 2 * ctx.scale, None


def test_a_function_supplies_its_gradient(w):
    result = ScaledSquare.apply(w, 3)
    assert result.grad_fn.name() == "ScaledSquareBackward"
    assert result.grad_fn.scale == 3
    result.sum().backward()
    assert w.grad.tolist() == [6, 12, 18]


def test_a_function_records_nothing_unless_it_has_to(w):
    assert ScaledSquare.apply(w.detach(), 3).grad_fn is None
    with gotensor.no_grad():
        assert ScaledSquare.apply(w, 3).grad_fn is None


def test_a_backward_made_of_operators_is_differentiable(w):
    (first,) = grad(ScaledSquare.apply(w * 1, 3).sum(), w, create_graph=True)
    assert grad(first.sum(), w)[0].tolist() == [6, 6, 6]


def test_a_saved_output_keeps_its_history(w):
    class Exp(Function):
        @staticmethod
        def forward(x):
            return x.exp()

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(output)

        @staticmethod
        def backward(ctx, gradient):
            return gradient * ctx.saved_tensors[0]

    (first,) = grad(Exp.apply(w).sum(), w, create_graph=True)
    assert grad(first.sum(), w)[0].allclose(w.exp())


def test_once_differentiable_refuses_a_second_derivative(w):
    double = function_of(lambda ctx, x: x * 2, once_differentiable(lambda ctx, g: g * 2))
    (first,) = grad(double(w), w, w * 1, create_graph=True)
    assert first.tolist() == [2, 4, 6]
    with pytest.raises(RuntimeError, match="once_differentiable"):
        first.sum().backward()


def test_saved_tensors_are_checked_and_freed(w):
    source = w * 1
    overwritten, spent = ScaledSquare.apply(source, 1).sum(), ScaledSquare.apply(w, 1).sum()
    source.add_(1)
    with pytest.raises(RuntimeError, match="modified in place"):
        overwritten.backward()
    spent.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        spent.backward()


def test_a_kept_context_shows_its_saved_tensors(w):
    contexts = []

    def forward(ctx, x):
        contexts.append(ctx)
        ctx.save_for_backward(x)
        return x * 2

    result = function_of(forward, None)(w)
    assert result.grad_fn.saved_tensors[0] is w
    assert contexts[0].saved_tensors[0] is w


def test_a_returned_input_becomes_a_view_with_the_functions_history(w):
    result = function_of(lambda ctx, x: x, lambda ctx, g: -g)(w)
    assert result is not w and result.data_ptr() == w.data_ptr()
    result.sum().backward()
    assert w.is_leaf and w.grad.tolist() == [-1, -1, -1]


def test_a_returned_input_is_unusable_once_the_input_is_overwritten(w):
    source = w * 1
    result = function_of(lambda ctx, x: x, lambda ctx, g: -g)(source)
    source.mul_(2)
    with pytest.raises(RuntimeError, match="view"):
        result.sum().backward()


@pytest.mark.parametrize("materialize", [True, False])
def test_an_unused_output_gets_zeros_or_none(w, materialize):
    seen = []

    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        return x * 2, x * 3, "label"

    def backward(ctx, used, unused, label):
        seen.extend([unused if unused is None else unused.tolist(), label])
        return used * 2

    used, _, label = function_of(forward, backward)(w)
    used.sum().backward()
    assert label == "label"
    assert seen == [[0, 0, 0] if materialize else None, None]


def test_marked_and_integer_outputs_have_no_gradient(w):
    def forward(ctx, x):
        constant = x * 3
        ctx.mark_non_differentiable(constant)
        return x * 2, constant, x.long()

    results = function_of(forward, lambda ctx, g, *others: g * 2)(w)
    assert [result.requires_grad for result in results] == [True, False, False]
    assert grad(results[0].sum(), w)[0].tolist() == [2, 2, 2]


def test_mark_dirty_rewrites_the_history_of_a_views_base(w):
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    base = w * 1
    view = base[1:]
    assert function_of(forward, lambda ctx, g: g * 7)(view) is view
    assert grad(base.sum(), w)[0].tolist() == [1, 7, 7]


@pytest.mark.parametrize(
    ("backward", "error"),
    [
        (lambda ctx, g: (g, g), RuntimeError),
        (lambda ctx, g: (), RuntimeError),
        (lambda ctx, g: g[:2], RuntimeError),
        (lambda ctx, g: 1.0, TypeError),
        (lambda ctx, g: 1 / 0, ZeroDivisionError),
    ],
)
def test_a_faulty_backward_raises_and_autograd_goes_on(w, backward, error):
    with pytest.raises(error):
        function_of(lambda ctx, x: x * 2, backward)(w).sum().backward()
    assert gotensor.is_grad_enabled()
    w.sum().backward()
    assert w.grad.tolist() == [1, 1, 1]


def test_a_backward_may_run_a_pass_of_its_own(w):
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    def backward(ctx, gradient):
        again = ctx.saved_tensors[0].detach().requires_grad_()
        with gotensor.enable_grad():
            (again * again).backward(gradient)
        return again.grad

    function_of(forward, backward)(w).sum().backward()
    assert w.grad.tolist() == [2, 4, 6]


def test_hooks_run_in_order_on_the_whole_gradient(w):
    seen = []
    w.register_hook(lambda g: g + 1)
    w.register_hook(lambda g: seen.append(g.tolist()))
    w.register_hook(lambda g: g * 10)
    (w + w).sum().backward()
    assert (seen, w.grad.tolist()) == ([[3, 3, 3]], [30, 30, 30])


def test_a_hook_outlives_its_tensor_and_applies_to_grad(w):
    middle = w * 2
    middle.register_hook(lambda g: -g)
    loss = middle.sum()
    del middle
    assert grad(loss, w)[0].tolist() == [-2, -2, -2]


def test_a_hook_stays_with_the_value_before_a_write(w):
    seen, middle = [], w * 1
    middle.register_hook(lambda g: seen.append(g.tolist()))
    middle.mul_(3).sum().backward()
    assert seen == [[3, 3, 3]]


def test_a_hook_can_be_removed_even_by_itself(w):
    def once(gradient):
        handle.remove()
        return gradient * 10

    handle = w.register_hook(once)
    with w.register_hook(lambda g: g * 2):
        w.sum().backward()
    w.sum().backward()
    handle.remove()
    assert w.grad.tolist() == [21, 21, 21]


@pytest.mark.parametrize(
    ("hook", "error"),
    [
        (lambda g: g[:1], RuntimeError),
        (lambda g: g.double(), RuntimeError),
        (lambda g: 1, TypeError),
        (lambda g: {}["missing"], KeyError),
    ],
)
def test_a_faulty_hook_raises_from_backward(w, hook, error):
    w.register_hook(hook)
    with pytest.raises(error):
        w.sum().backward()
    assert w.grad is None


def test_only_a_tensor_that_requires_grad_takes_a_hook():
    with pytest.raises(RuntimeError, match="require"):
        gotensor.ones(1).register_hook(print)


def test_a_node_has_hooks_before_and_after_it(w):
    result = w.neg()
    result.grad_fn.register_prehook(lambda outputs: (outputs[0] * 2,))
    result.grad_fn.register_hook(lambda inputs, outputs: (inputs[0] + outputs[0] * 10,))
    result.sum().backward()
    assert w.grad.tolist() == [18, 18, 18]


def test_a_hook_can_follow_accumulation(w):
    seen = []
    w.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.tolist()))
    w.sum().backward()
    w.sum().backward()
    assert seen == [[1, 1, 1], [2, 2, 2]]


def test_a_function_that_saves_the_view_it_wrote_is_freed_without_backward():
    def forward(ctx, x):
        ctx.mark_dirty(x.exp_())
        ctx.save_for_backward(x)
        return x

    exp_ = function_of(forward, lambda ctx, gradient: gradient * ctx.saved_tensors[0])
    w = gotensor.zeros(2, 500, requires_grad=True)
    gc.collect()
    before = gotensor._C._host_bytes_in_use()
    exp_((w * 2)[0])
    gc.collect()
    assert gotensor._C._host_bytes_in_use() == before
    (first,) = grad(exp_((w * 2)[0]).sum(), w, create_graph=True)
    assert grad(first.sum(), w)[0][:, 0].tolist() == [4, 0]
