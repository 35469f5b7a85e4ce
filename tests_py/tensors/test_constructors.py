"""Every way to make a tensor: the legacy constructors, `new`, `Variable` and the factories."""

import numpy as np
import pytest

import gotensor
from gotensor.autograd import Variable
from support.kinds import DTYPES, legacy_class


@pytest.fixture(params=["type", "new"])
def construct(request, device):
    """A function that makes float32 tensors on the device."""
    cls = legacy_class("FloatTensor", device)
    return cls if request.param == "type" else cls().new


@pytest.mark.parametrize("kind", DTYPES)
def test_each_type_makes_its_own_tensors(kind, device):
    cls = legacy_class(f"{kind}Tensor", device)
    made = [cls(), cls(2, 3), cls([[1, 0]]), cls(np.array([1, 0])), cls([1], device=device)]
    assert all(isinstance(tensor, cls) for tensor in made)
    assert [tensor.shape for tensor in made] == [(0,), (2, 3), (1, 2), (2,), (1,)]
    assert made[2].tolist() == [made[3].tolist()] == [[1, 0]]


def test_ints_and_a_size_are_a_shape_but_a_tuple_is_data(construct):
    assert construct(2, 3).shape == construct(gotensor.Size([2, 3])).shape == (2, 3)
    assert construct(np.int32(2), gotensor.tensor(3)).shape == (2, 3)
    assert construct((2, 3)).tolist() == [2, 3]


@pytest.mark.parametrize(
    "data",
    [
        [[0, 1], [2, 3]],
        ((False, True), [2.0, np.int8(3)]),
        [range(2), range(2, 4)],
        [np.array([0, 1]), np.array([2.0, 3])],
        [[gotensor.tensor(0), 1], [gotensor.tensor([2.0]), 3]],
        np.array([[0, 2], [1, 3]]).T,
    ],
)
def test_nested_data_of_any_make_is_read(construct, data):
    assert construct(data).tolist() == [[0, 1], [2, 3]]


def test_a_tensor_or_a_storage_is_shared(construct):
    source = construct([1, 2])
    construct(source)[0] = 8
    construct(source.storage())[1] = 9
    assert source.tolist() == [8, 9]


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((1.5,), TypeError, "float"),
        ((None,), TypeError, "None"),
        (("12",), TypeError, "str"),
        ((2, 0.5), TypeError, "float"),
        ((-3,), RuntimeError, "-3"),
        (([[1, 2], [3]],), ValueError, "ragged"),
        (([1, None],), TypeError, "None"),
        ((gotensor.LongTensor(1),), TypeError, "LongTensor"),
        ((gotensor.LongStorage(1),), RuntimeError, "int64|Long"),
    ],
)
def test_bad_arguments_are_named(construct, arguments, error, cause):
    with pytest.raises(error, match=cause):
        construct(*arguments)


def test_a_type_fixes_the_dtype_and_the_kind_of_device():
    with pytest.raises(TypeError, match="dtype"):
        gotensor.IntTensor([1], dtype=gotensor.int32)
    with pytest.raises(RuntimeError, match="cuda"):
        gotensor.IntTensor([1], device="cuda")


@pytest.mark.parametrize(("kind", "value"), [("Byte", 300), ("Char", -129), ("Int", 2**31)])
def test_an_integer_out_of_range_is_refused(kind, value):
    with pytest.raises(RuntimeError, match=str(value)):
        legacy_class(f"{kind}Tensor", "cpu")([value])


def test_data_that_contains_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="deep"):
        gotensor.tensor(endless)


def test_the_new_methods_follow_the_receiver(device):
    like = gotensor.empty(1, dtype=gotensor.int64, device=device)
    made = [like.new_zeros(1), like.new_ones((1,)), like.new_full([1], 2), like.new_tensor([3.5])]
    assert [tensor.item() for tensor in made] == [0, 1, 2, 3]
    assert {tensor.type() for tensor in (*made, like.new_empty(2))} == {like.type()}
    assert like.new_ones(1, dtype=gotensor.half, device="cpu").type() == "torch.HalfTensor"


def test_a_variable_is_a_leaf_over_the_same_memory():
    result = gotensor.ones(2, requires_grad=True) * 2
    variable = Variable(result, requires_grad=True)
    assert variable.is_leaf and variable.requires_grad
    assert variable.data_ptr() == result.data_ptr()
    assert not Variable(result).requires_grad
    assert isinstance(result, Variable)
    with pytest.raises(TypeError, match="list"):
        Variable([1.0])


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        ([], "float32"),
        (True, "bool"),
        ([True, 2], "int64"),
        ([1, 2.5], "float32"),
        ([np.float64(1), 2.0], "float64"),
        (np.int16(1), "int16"),
        (np.zeros(1, "uint8"), "uint8"),
    ],
)
def test_tensor_infers_the_dtype(data, dtype):
    assert gotensor.tensor(data).dtype is getattr(gotensor, dtype)


def test_tensor_copies_and_as_tensor_does_not():
    source = gotensor.ones(2, requires_grad=True)
    copied = gotensor.tensor(source)
    assert copied.data_ptr() != source.data_ptr() and not copied.requires_grad
    assert gotensor.as_tensor(source) is source


def test_the_factories_fill_their_tensors(device):
    assert gotensor.full((1, 2), 7, device=device).tolist() == [[7, 7]]
    assert gotensor.eye(2, 3, device=device).tolist() == [[1, 0, 0], [0, 1, 0]]
    assert gotensor.arange(5, 0, -2, device=device).tolist() == [5, 3, 1]
    assert gotensor.linspace(0, 1, 3, device=device).tolist() == [0, 0.5, 1]
    assert gotensor.zeros((), device=device, requires_grad=True).requires_grad


def test_a_keyword_that_is_no_string_is_refused():
    with pytest.raises(TypeError, match="strings"):
        gotensor.FloatTensor(**{(1, 2): 3})


@pytest.mark.parametrize("name", ["mps", "xpu:1", "xla", "mtia:0"])
def test_a_device_without_a_back_end_can_be_named(name):
    assert str(gotensor.device(name)) == name
