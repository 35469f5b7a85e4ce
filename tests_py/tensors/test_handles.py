"""A tensor as a handle: its name, the value that it is bound to, and operators by name."""

from inspect import isroutine
from operator import attrgetter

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


def test_backward_names_the_tensor_that_was_modified():
    x = named("batch", gotensor.ones(2))
    loss = (gotensor.ones(2, requires_grad=True) * x).sum()
    x.add_(1)
    with pytest.raises(RuntimeError, match=r'modified in place.*"batch"'):
        loss.backward()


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


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "expected"),
    [
        ("add", (1,), {"alpha": 2}, [[5, -2]]),
        ("max", (), {"dim": 0}, [3, 0]),
        ("split", (1,), {}, [[3], [-4]]),
        ("view", (2, 1), {}, [[[3], [-4]]]),
        ("neg_", (), {}, [[-3, 4]]),
        ("leaky_relu", (0.5,), {}, [[3, -2]]),
        ("nn.functional.relu", (), {}, [[3, 0]]),
        ("linalg.norm", (), {}, [5]),
        ("linalg_vector_norm", (), {"ord": 1}, [7]),
        ("fft.rfft", (), {}, [[-1, 7]]),
        ("special.round", (), {}, [[3, -4]]),
        ("atleast_2d", (), {}, [[[3, -4]]]),
    ],
)
def test_apply_calls_an_operator_by_name(name, arguments, keywords, expected):
    results = gotensor.apply(name, gotensor.tensor([3.0, -4.0]), *arguments, **keywords)
    assert type(results) is tuple
    assert [result.tolist() for result in results] == expected


def test_apply_knows_every_public_operator_and_nothing_else():
    from gotensor._tensor.apply import _operators

    for home in "nn.functional", "linalg", "fft", "special":
        module = attrgetter(home)(gotensor)
        public = [n for n, f in vars(module).items() if isroutine(f) and not n.startswith("_")]
        assert [n for n in public if _operators().get(f"{home}.{n}") is not vars(module)[n]] == []
    with pytest.raises(ValueError, match="did you mean 'matmul'"):
        gotensor.apply("matmull")
    for name in "save", "set_num_threads", "Tensor", "__class__", "float32", "":
        with pytest.raises(ValueError, match="no operator named"):
            gotensor.apply(name)
    with pytest.raises(TypeError, match="str"):
        gotensor.apply(gotensor.add)
