"""How calls are read: overloads, keywords, `out=`, the in-place forms, and mistakes."""

import operator

import numpy as np
import pytest

import gotensor


@pytest.fixture
def x():
    return gotensor.tensor([[1.0, 5, 3], [4, 2, 6]])


@pytest.mark.parametrize(
    "sizes",
    [(3, 2), ((3, 2),), ([3, -1],), (gotensor.Size([3, 2]),), (np.int8(3), gotensor.tensor(2))],
)
def test_sizes_come_loose_or_in_a_sequence(x, sizes):
    assert x.view(*sizes).shape == (3, 2)


def test_the_arguments_choose_the_overload(x):
    assert x.max().item() == 6
    assert x.max(x.flip(0)).tolist() == [[4, 5, 6]] * 2
    values, indices = result = x.max(1)
    assert (values.tolist(), indices.tolist()) == ([5, 6], [1, 2])
    assert result.values is values and result.indices is indices


def test_parameters_go_by_pytorchs_names_and_numpys(x):
    for total in (gotensor.sum(input=x, dim=0, keepdim=True), x.sum(axis=0, keepdims=True)):
        assert total.tolist() == [[5, 7, 9]]


def test_the_old_signatures_with_a_leading_factor_work(x):
    assert x.add(2, x).equal(x * 3)
    assert x.clone().addcmul_(2, x, x).equal(x + 2 * x * x)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"])
def test_pythons_operators_work_both_ways_and_in_place(name):
    function, tensor = getattr(operator, name), gotensor.tensor(-8.0)
    assert function(tensor, 3).item() == pytest.approx(function(-8.0, 3))
    assert function(3, tensor).item() == pytest.approx(function(3, -8.0))
    assert getattr(operator, f"i{name}")(tensor, 3) is tensor
    assert tensor.item() == pytest.approx(function(-8.0, 3))


def test_an_operator_gives_way_to_a_foreign_operand(x):
    class Foreign:
        def __radd__(self, other):
            return "foreign"

    assert x + Foreign() == "foreign"
    assert (x == "text") is False
    with pytest.raises(TypeError):
        x - "text"


@pytest.mark.parametrize(
    "call",
    [
        lambda x, **out: gotensor.add(x, 1, **out),
        lambda x, **out: gotensor.exp(x, **out),
        lambda x, **out: gotensor.sum(x, 0, **out),
        lambda x, **out: gotensor.mm(x, x.t(), **out),
        lambda x, **out: gotensor.cat([x, x], **out),
        lambda x, **out: gotensor.ones(2, 2, device=x.device, **out),
    ],
)
def test_out_is_resized_or_written_where_it_lies(x, device, call):
    x = x.to(device)
    expected, empty = call(x, out=None), x.new()
    assert call(x, out=empty) is empty
    assert empty.equal(expected)
    room = x.new_zeros(*expected.shape, 2)
    call(x, out=room[..., 1])
    assert room[..., 1].equal(expected) and not room[..., 0].any()


def test_out_takes_several_results(x):
    values, indices = gotensor.FloatTensor(), gotensor.LongTensor()
    gotensor.min(x, 0, out=(values, indices))
    assert (values.tolist(), indices.tolist()) == ([1, 2, 3], [0, 1, 0])


def test_out_may_be_an_input(x):
    square = x[:, :2].clone()
    assert gotensor.mul(x, x, out=x).tolist() == [[1, 25, 9], [16, 4, 36]]
    assert gotensor.mm(square, square, out=square).tolist() == [[21, 15], [12, 24]]


def test_a_destination_that_cannot_hold_the_result_is_left_alone(x):
    integers, row = gotensor.zeros(2, 3, dtype=gotensor.int64), gotensor.zeros(3)
    with pytest.raises(RuntimeError, match="int64"):
        gotensor.add(x, x, out=integers)
    with pytest.raises(RuntimeError, match=r"\[2, 3\]"):
        row.add_(x)
    assert not integers.any() and not row.any()


@pytest.mark.parametrize(
    ("expression", "error", "words"),
    [
        ("x.add()", TypeError, ["add", "other"]),
        ("x.add(1, beta=2)", TypeError, ["add", "beta"]),
        ("x.sum(0, dim=1)", TypeError, ["sum", "dim"]),
        ("x.view(2.0, 3)", TypeError, ["view", "float"]),
        ("T.exp([1.0])", TypeError, ["exp", "list", "Tensor"]),
        ("T.cat([x, None])", TypeError, ["cat"]),
        ("T.Tensor.neg(1)", TypeError, ["neg", "int"]),
        ("x.sum(2)", IndexError, ["sum", "2"]),
        ("x.add(x.t())", RuntimeError, ["add", "[2, 3]", "[3, 2]"]),
        ("x.mm(x)", RuntimeError, ["mm", "[2, 3]"]),
        ("x.mm(x.t().double())", RuntimeError, ["mm", "float32", "float64"]),
        ("x.item()", RuntimeError, ["item"]),
        ("x.to('abacus')", RuntimeError, ["abacus"]),
    ],
)
def test_an_error_names_the_operator_and_the_cause(x, expression, error, words):
    with pytest.raises(error) as raised:
        eval(expression, {"T": gotensor, "x": x})
    assert [word for word in words if word not in str(raised.value)] == []


def test_an_error_in_an_arguments_own_code_comes_through(x):
    class Broken:
        def __index__(self):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        x.view(Broken(), 3)


def test_one_element_converts_to_a_python_number():
    value = gotensor.tensor(2.5)
    assert (float(value), int(value), bool(value), f"{value:.2f}") == (2.5, 2, True, "2.50")
    assert "abc"[gotensor.tensor([1])] == "b"
    with pytest.raises(TypeError):
        operator.index(value)
