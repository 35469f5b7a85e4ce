"""Backward passes, `autograd.grad` and the grad modes."""

import pytest

import gotensor
from gotensor import autograd


@pytest.fixture
def w(device):
    return gotensor.tensor([1.0, 2, 3], device=device, requires_grad=True)


def test_gradients_add_up_over_paths_and_passes(w):
    (w * w + w).sum().backward()
    first = w.grad
    assert first.tolist() == [3, 5, 7]
    w.sum().backward()
    assert w.grad is first
    assert first.tolist() == [4, 6, 8]


def test_a_broadcast_gradient_has_its_leafs_shape_and_dtype(w):
    (w * gotensor.ones(4, 3, dtype=gotensor.float64, device=w.device)).sum().backward()
    assert (w.grad.tolist(), w.grad.dtype) == ([4, 4, 4], gotensor.float32)


def test_a_gradient_is_laid_out_as_its_leaf():
    leaf = gotensor.ones(2, 3).t().requires_grad_()
    leaf.sum().backward()
    assert leaf.grad.stride() == leaf.stride()


def test_leaves_share_no_gradient_with_each_other_or_the_seed(w):
    other, seed = w.detach().clone().requires_grad_(), gotensor.ones_like(w)
    (w + other).backward(seed)
    w.grad.zero_()
    assert other.grad.tolist() == seed.tolist() == [1, 1, 1]


def test_only_a_scalar_has_an_implied_gradient(w):
    with pytest.raises(RuntimeError, match="scalar"):
        (w * 2).backward()
    with pytest.raises(RuntimeError, match="shape"):
        (w * 2).backward(w.new_ones(2))
    with pytest.raises(RuntimeError, match="require grad"):
        w.detach().sum().backward()
    assert w.grad is None


def test_a_second_pass_needs_retain_graph(w):
    loss = (w * w).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        loss.backward()
    assert w.grad.tolist() == [4, 8, 12]


def test_several_outputs_go_through_one_pass(w):
    shared = w * w
    autograd.backward([shared.sum(), shared * 2], [None, gotensor.ones_like(w)])
    assert w.grad.tolist() == [6, 12, 18]


def test_inputs_limits_which_leaves_get_a_gradient(w):
    other = gotensor.ones_like(w, requires_grad=True)
    (w * other).sum().backward(inputs=[other])
    assert (w.grad, other.grad.tolist()) == (None, [1, 2, 3])


def test_grad_returns_gradients_and_stores_none(w):
    middle = w * 2
    by_leaf, by_middle = autograd.grad((middle * middle).sum(), [w, middle])
    assert (by_leaf.tolist(), by_middle.tolist()) == ([8, 16, 24], [4, 8, 12])
    assert w.grad is None


def test_an_unused_input_is_an_error_unless_allowed(w):
    unused = gotensor.ones_like(w, requires_grad=True)
    with pytest.raises(RuntimeError, match="allow_unused"):
        autograd.grad(w.sum(), unused)
    assert autograd.grad(w.sum(), unused, allow_unused=True) == (None,)
    assert autograd.grad(w.sum(), unused, materialize_grads=True)[0].tolist() == [0, 0, 0]


def test_derivatives_of_any_order(w):
    value, orders = w * w * w * w, []
    for _ in range(4):
        (value,) = autograd.grad(value.sum(), w, create_graph=True)
        orders.append(value[1].item())
    assert orders == [32, 48, 48, 24]


def test_create_graph_gives_the_stored_gradient_a_history(w):
    (w * w * w).sum().backward(create_graph=True)
    assert autograd.grad(w.grad.sum(), w)[0].tolist() == [6, 12, 18]
    w.grad = None


def test_retain_grad_keeps_an_intermediate_gradient(w):
    middle = w * 2
    middle.retain_grad()
    (middle * middle).sum().backward()
    assert middle.retains_grad
    assert middle.grad.tolist() == [4, 8, 12]


def test_the_graph_can_be_walked(w):
    node = (w * 2).sum().grad_fn
    assert type(node).__name__ == node.name() == "SumBackward0"
    ((product, output),) = node.next_functions
    assert (product.name(), output) == ("MulBackward0", 0)
    assert product.next_functions[0][0].variable is w
    assert w.is_leaf and w.grad_fn is None


def test_detach_and_data_cut_the_history_and_share_the_memory(w):
    result = w * 2
    for cut in (result.detach(), result.data):
        assert not cut.requires_grad
        assert cut.data_ptr() == result.data_ptr()
    assert result.detach_() is result
    assert result.is_leaf and not result.requires_grad


def test_only_floating_point_leaves_have_their_flag_set(w):
    with pytest.raises(RuntimeError, match="floating"):
        gotensor.tensor([1]).requires_grad_()
    with pytest.raises(RuntimeError, match="leaf"):
        (w * 2).requires_grad = False
    assert not (w > 1).requires_grad
    assert not w.long().requires_grad


def test_an_assigned_gradient_must_match(w):
    for wrong in (w.new_ones(2), w.detach().double(), w):
        with pytest.raises(RuntimeError):
            w.grad = wrong
    w.grad = gotensor.ones_like(w)
    w.sum().backward()
    assert w.grad.tolist() == [2, 2, 2]


def test_grad_modes_nest_and_are_restored_after_an_error(w):
    with pytest.raises(KeyError), gotensor.no_grad():
        assert not (w * 2).requires_grad
        with gotensor.enable_grad():
            assert (w * 2).requires_grad
        assert not gotensor.is_grad_enabled()
        raise KeyError
    assert gotensor.is_grad_enabled()


def test_set_grad_enabled_is_a_call_a_block_and_a_decorator():
    with gotensor.set_grad_enabled(False):
        assert not gotensor.is_grad_enabled()
    decorated = gotensor.set_grad_enabled(False)(gotensor.is_grad_enabled)
    assert (decorated(), gotensor.is_grad_enabled()) == (False, True)
    gotensor.set_grad_enabled(False)
    assert not gotensor.is_grad_enabled()


@pytest.mark.parametrize("mode", [gotensor.no_grad, gotensor.inference_mode])
def test_a_decorated_generator_has_the_mode_only_while_it_runs(mode):
    @mode()
    def modes():
        yield gotensor.is_grad_enabled()
        yield gotensor.is_grad_enabled()

    assert [(inside, gotensor.is_grad_enabled()) for inside in modes()] == [(False, True)] * 2


def test_backward_works_with_gradients_off_and_leaves_them_off(w):
    loss = (w * w).sum()
    with gotensor.no_grad():
        loss.backward()
        assert not gotensor.is_grad_enabled()
    assert w.grad.tolist() == [2, 4, 6]


def test_inputs_can_be_named(w):
    unused = gotensor.ones(1, requires_grad=True)
    found = autograd.grad((w * w).sum(), {"w": w, "unused": unused}, allow_unused=True)
    assert (found["w"].tolist(), found["unused"]) == ([2, 4, 6], None)
    (w.sum() * unused.sum()).backward(inputs={"w": w})
    assert (w.grad.tolist(), unused.grad) == ([1, 1, 1], None)


def test_a_gradient_of_results_ignores_the_history_before_them(w):
    older = w * 2
    old = older * 3
    new = old * older
    loss = (new * old * older).sum()
    assert autograd.grad(loss, new, retain_graph=True)[0].tolist() == [12, 48, 108]
    found = autograd.grad(loss, [new, old])
    assert found[1].tolist() == [48, 384, 1296]


@pytest.mark.parametrize(
    ("view", "dtype", "undo"),
    [
        (gotensor.view_as_real, gotensor.complex64, gotensor.view_as_complex),
        (gotensor.view_as_complex, gotensor.float32, gotensor.view_as_real),
    ],
)
@pytest.mark.parametrize("lay_out", [lambda x: x[:1].expand(3, 4, 2), lambda x: x[:, ::2]])
def test_complex_and_real_views_give_each_element_its_own_gradient(view, dtype, undo, lay_out):
    x = lay_out(gotensor.zeros(3, 4, 2, dtype=dtype, requires_grad=True))
    y = view(x)
    seed = gotensor.arange(y.numel()).view(y.shape).to(y.dtype)
    (gradient,) = autograd.grad(y, x, seed)
    assert gradient.tolist() == undo(seed).tolist()
    assert gradient.is_contiguous()
