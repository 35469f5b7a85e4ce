"""Gradients through in-place writes and views, and the writes that autograd refuses."""

import pytest

import gotensor


@pytest.fixture
def w(device):
    return gotensor.tensor([1.0, 2, 3], device=device, requires_grad=True)


def gradient_of(result, leaf):
    return gotensor.autograd.grad(result.sum(), leaf, retain_graph=True)[0].tolist()


def test_a_write_becomes_part_of_the_history(w):
    result = w * 1
    result.mul_(3).add_(w)
    assert gradient_of(result, w) == [4, 4, 4]


def test_a_write_to_a_view_reaches_the_base_and_the_other_views(w):
    base = w * 1
    head, tail = base[:2], base[1:]
    tail.mul_(5)
    assert gradient_of(base, w) == [1, 5, 5]
    assert gradient_of(head, w) == [1, 5, 0]


def test_a_write_to_the_base_reaches_an_older_view(w):
    base = w * 1
    view = base[1:].expand(2, 2)
    base.mul_(3)
    assert gradient_of(view, w) == [0, 6, 6]


def test_what_was_read_before_a_write_keeps_its_history(w):
    base = w * 1
    before = base + 1
    base.zero_()
    assert gradient_of(before, w) == [1, 1, 1]
    assert gradient_of(base, w) == [0, 0, 0]


def test_assignment_gives_a_plain_tensor_a_history(w):
    table = w.new_zeros(2, 3)
    column = table[:, 2]
    table[0] = w * 2
    table[1, 2] = w[0]
    assert gradient_of(table, w) == [3, 2, 2]
    assert gradient_of(column, w) == [1, 0, 2]


@pytest.mark.parametrize("subscript", [1, slice(1, 2), [1], [False, True, False]])
def test_an_overwritten_element_gets_no_gradient(w, subscript):
    result = w * 1
    result[subscript] = 0
    assert gradient_of(result, w) == [1, 0, 1]


def test_second_derivatives_pass_through_a_written_view(w):
    base = w * 1
    base[1:].mul_(w[:2])
    (first,) = gotensor.autograd.grad(base.sum(), w, create_graph=True)
    assert first.tolist() == [3, 4, 2]
    assert gradient_of(first, w) == [1, 2, 1]


@pytest.mark.parametrize(
    "write",
    [
        lambda t: t.add_(1),
        lambda t: t[1:].zero_(),
        lambda t: t.detach().fill_(2),
        lambda t: t.copy_(t.detach() + 1),
        lambda t: t.__setitem__([0], 1),
        lambda t: t.uniform_(),
        lambda t: gotensor.neg(t.detach().clone(), out=t.detach()),
    ],
)
def test_overwriting_a_saved_value_is_noticed(w, write):
    saved_input, saved_output = w * 1, w.exp()
    for saved, result in ((saved_input, saved_input.sin()), (saved_output, saved_output * 1)):
        write(saved)
        with pytest.raises(RuntimeError, match="modified in place"):
            result.sum().backward()


def test_overwriting_a_saved_index_is_noticed(w):
    index = gotensor.tensor([0, 1], device=w.device)
    picked = w[index]
    index.add_(1)
    with pytest.raises(RuntimeError, match="modified in place"):
        picked.sum().backward()


def test_views_share_a_version_and_data_has_its_own(device):
    base = gotensor.zeros(3, device=device)
    view, start = base[1:], base._version
    view.add_(1)
    base.detach().add_(1)
    base.data.add_(1)
    assert base._version == view._version == start + 2


def test_a_leaf_is_written_only_with_gradients_off(w):
    for target in (w, w[1:]):
        with pytest.raises(RuntimeError, match="leaf"):
            target.add_(1)
    assert w.tolist() == [1, 2, 3]
    with gotensor.no_grad():
        w -= 1
    assert w.tolist() == [0, 1, 2]
    assert w.is_leaf and w.requires_grad


def test_a_step_between_forward_and_backward_is_noticed(w):
    loss = (w * w).sum()
    with gotensor.no_grad():
        w -= 1
    with pytest.raises(RuntimeError, match="version"):
        loss.backward()


def test_views_that_autograd_cannot_follow_are_not_written(w):
    base = w * 1
    with gotensor.no_grad():
        unrecorded = base[1:]
    for view in (unrecorded, base.unbind()[0], base.chunk(2)[1]):
        with pytest.raises(RuntimeError, match="view"):
            view.mul_(2)
    assert base.tolist() == [1, 2, 3]


def test_out_does_not_go_with_gradients(w):
    with pytest.raises(RuntimeError, match="out="):
        gotensor.add(w, 1, out=w.new_empty(3))


def test_a_leaf_follows_its_new_data(w):
    w.sum().backward()
    w.data, w.grad = w.new_ones(2, dtype=gotensor.float64), None
    (w * 2).sum().backward()
    assert (w.grad.tolist(), w.grad.dtype) == ([2, 2], gotensor.float64)
