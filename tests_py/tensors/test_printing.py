"""The text of tensors."""

import math

import pytest

import gotensor


@pytest.fixture(autouse=True)
def default_options():
    yield
    gotensor.set_printoptions(profile="default")


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (3, "3"),
        ([1, -20], "[  1, -20]"),
        ([True, False], "[ True, False]"),
        ([1.0, 20.0], "[ 1., 20.]"),
        ([0.5, -1.25], "[ 0.5000, -1.2500]"),
        ([1.0, 1e-5, 0.0], "[1.0000e+00, 1.0000e-05, 0.0000e+00]"),
        ([1.0, math.nan, -math.inf], "[1., nan, -inf]"),
        ([[1, 2], [3, 4]], "[[1, 2],\n        [3, 4]]"),
        ([[[1]], [[2]]], "[[[1]],\n\n        [[2]]]"),
        ([], "[]"),
    ],
)
def test_elements_share_a_notation_and_a_width(device, data, text):
    suffix = ", device='cuda:0'" if device == "cuda" else ""
    assert repr(gotensor.tensor(data, device=device)) == f"tensor({text}{suffix})"


def test_suffixes_say_what_the_elements_do_not():
    leaf = gotensor.ones(1, requires_grad=True)
    assert repr(leaf) == "tensor([1.], requires_grad=True)"
    assert repr(-leaf) == "tensor([-1.], grad_fn=<NegBackward0>)"
    assert repr(gotensor.ones(1).int()) == "tensor([1], dtype=torch.int32)"
    assert repr(gotensor.ones(0, 2).long()) == "tensor([], size=(0, 2), dtype=torch.int64)"


def test_dtype_is_named_when_it_is_not_the_default():
    single, double = gotensor.ones(1), gotensor.ones(1).double()
    gotensor.set_default_tensor_type(gotensor.DoubleTensor)
    assert (repr(single), repr(double)) == ("tensor([1.], dtype=torch.float32)", "tensor([1.])")


def test_device_is_named_when_it_is_not_the_default_types(cuda):
    host, card = gotensor.ones(1), gotensor.ones(1, device=cuda)
    gotensor.set_default_device(cuda)
    assert (repr(host), repr(card)) == ("tensor([1.])", "tensor([1.], device='cuda:0')")
    gotensor.set_default_device(None)
    gotensor.set_default_tensor_type(gotensor.cuda.FloatTensor)
    assert (repr(host), repr(card)) == ("tensor([1.], device='cpu')", "tensor([1.])")


def test_rows_and_suffixes_wrap():
    gotensor.set_printoptions(linewidth=20)
    assert repr(gotensor.ones(4, requires_grad=True)) == (
        "tensor([1., 1., 1.,\n        1.],\n       requires_grad=True)"
    )


def test_a_huge_tensor_is_read_only_at_its_edges():
    gotensor.set_printoptions(edgeitems=1)
    assert repr(gotensor.ones(1).expand(10**8, 10**8)) == (
        "tensor([[1.,  ..., 1.],\n        ...,\n        [1.,  ..., 1.]])"
    )


def test_hidden_elements_do_not_steer_the_notation():
    values = gotensor.ones(2000)
    values[1000] = 1e-9
    assert repr(values) == "tensor([1., 1., 1.,  ..., 1., 1., 1.])"


def test_arguments_adjust_a_profile():
    third = gotensor.tensor([1 / 3])
    gotensor.set_printoptions(profile="short")
    assert repr(third) == "tensor([0.33])"
    gotensor.set_printoptions(profile="short", precision=1, sci_mode=True)
    assert repr(third) == "tensor([3.3e-01])"
    gotensor.set_printoptions(profile="full")
    assert repr(gotensor.ones(2000)).count("1.") == 2000


def test_a_subclass_prints_its_name():
    class Grid(gotensor.Tensor):
        pass

    grid = gotensor.Tensor._make_subclass(Grid, gotensor.ones(2, 1), False)
    assert repr(grid) == "Grid([[1.],\n      [1.]])"
