"""A tensor as a handle: its name, and the value that it is bound to."""

import pytest

import gotensor


def named(name, t):
    t.name = name
    return t


@pytest.mark.parametrize(
    "code",
    ["t + other", "other @ t", "gotensor.cat([other, t])", "gotensor.add(other, other=t)",
     "t[5]", "t.view(7)", "t.item()", "t.sum(wrong=1)", "gotensor.nn.Linear(5, 1)(t)"],
)  # fmt: skip
def test_an_error_names_its_arguments(code):
    names = {"t": named("x%d", gotensor.ones(2, 3)), "other": gotensor.ones(4, 4)}
    with pytest.raises((RuntimeError, IndexError, TypeError), match=r'"x%d" is float32 \[2, 3\]'):
        eval(code, names | {"gotensor": gotensor})


def test_reset_rebinds_the_same_object(device):
    t, other = named("t", gotensor.ones(2)), gotensor.arange(6, device=device).view(2, 3)
    view = t[:1]
    assert t.reset_(other).reset_(t) is t
    assert (t.name, other.name, t.type(), view.tolist()) == ("t", None, other.type(), [1])
    assert isinstance(t, gotensor.cuda.LongTensor if t.is_cuda else gotensor.LongTensor)
    assert not isinstance(t, gotensor.FloatTensor)
    assert t.add_(1).equal(other)
    assert t.reset_(gotensor.eye(2).to_sparse()).is_sparse
    assert t.reset_(gotensor.zeros(1)).tolist() == [0]


def test_gradients_flow_to_the_new_value():
    weight, t = gotensor.tensor([2.0, 3.0], requires_grad=True), gotensor.zeros(())
    t.reset_(weight)
    for _ in range(2):
        t.reset_(t * weight)
    t.reset_(t[1:]).sum().backward()
    assert weight.grad.tolist() == [0, 27]
    assert not t.reset_(gotensor.ones(1)).requires_grad


def test_a_write_through_the_handle_is_in_the_history_of_the_value():
    weight = gotensor.ones(2, requires_grad=True)
    value = weight * 2
    gotensor.zeros(1).reset_(value).mul_(3)
    value.sum().backward()
    assert weight.grad.tolist() == [6, 6]
    with pytest.raises(RuntimeError, match="leaf"):
        gotensor.zeros(1).reset_(weight).mul_(3)


def test_earlier_views_keep_their_history():
    first, second = gotensor.ones(2, requires_grad=True), gotensor.ones(2, requires_grad=True)
    t = first * 2
    view = t[:1]
    t.reset_(second * 3).mul_(5)
    view.sum().backward()
    assert (first.grad.tolist(), second.grad) == ([2, 0], None)


def test_a_parameter_stays_a_leaf_with_its_hooks():
    p = gotensor.nn.Parameter(gotensor.ones(2))
    p.register_hook(lambda grad: grad * 10)
    p.sum().backward()
    with pytest.raises(RuntimeError, match="no_grad"):
        p.reset_(p * 2)
    assert p.reset_(gotensor.ones(3, dtype=gotensor.float64)).grad is None
    p.sum().backward()
    assert p.grad.tolist() == [10, 10, 10]
    assert not p.reset_(gotensor.arange(2)).requires_grad


def test_a_graph_never_reads_the_new_value_for_the_old():
    weight, x = gotensor.ones(2, requires_grad=True), gotensor.full((2,), 3.0)
    loss = (weight * x).sum()
    x.reset_(gotensor.zeros(2))
    loss.backward()
    assert weight.grad.tolist() == [3, 3]

    loss = (weight * weight).sum()
    weight.reset_(gotensor.zeros(2))
    with pytest.raises(RuntimeError, match="modified in place"):
        loss.backward()


def test_handles_that_take_each_other_leak_nothing():
    weight = gotensor.ones(2000, requires_grad=True)
    in_use = gotensor._C._host_bytes_in_use()
    a, b = weight * 1, weight * 2
    view = a[1:]
    b.reset_(view.reset_(a.reset_(b)))
    del a, b, view
    assert gotensor._C._host_bytes_in_use() <= in_use
