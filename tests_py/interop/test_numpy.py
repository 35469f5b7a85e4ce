"""Tensors and NumPy arrays share memory, in both directions."""

import numpy as np
import pytest

import gotensor

SHARED = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


@pytest.mark.parametrize("name", SHARED)
def test_a_round_trip_copies_nothing(name):
    array = np.arange(24).astype(name).reshape(4, 6)[1:, ::2].T
    tensor = gotensor.from_numpy(array)
    assert (tensor.dtype, tensor.stride()) == (getattr(gotensor, name), (2, 6))
    assert tensor.tolist() == array.tolist()
    assert tensor.numpy().__array_interface__ == array.__array_interface__


@pytest.mark.parametrize("share", [gotensor.from_numpy, gotensor.as_tensor, gotensor.DoubleTensor])
def test_writes_show_on_the_other_side(share):
    array = np.zeros(2)
    tensor = share(array)
    tensor[0], array[1] = 1, 2
    assert tensor.tolist() == array.tolist() == [1, 2]


def test_tensor_and_array_copy():
    array, tensor = np.zeros(2), gotensor.zeros(2)
    gotensor.tensor(array).fill_(1)
    np.array(tensor).fill(1)
    assert array.tolist() == tensor.tolist() == [0, 0]


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_scalars_and_empty_arrays_keep_their_shape(shape):
    assert gotensor.from_numpy(np.zeros(shape)).numpy().shape == shape


def test_an_array_outlives_its_tensors_memory_being_replaced():
    tensor = gotensor.ones(10_000)
    array = tensor.numpy()
    tensor.data = gotensor.zeros(1)
    gotensor.zeros(10_000)
    assert array.sum() == 10_000


def test_shared_memory_cannot_move():
    exported = gotensor.ones(2)
    array = exported.numpy()
    for tensor in (exported, gotensor.from_numpy(np.ones(2))):
        with pytest.raises(RuntimeError, match="resiz"):
            tensor.resize_(1000)
        assert tensor.tolist() == array.tolist() == [1, 1]


def test_a_read_only_array_is_never_written(tmp_path):
    np.save(tmp_path / "ones.npy", np.ones(3))
    mapped = np.load(tmp_path / "ones.npy", mmap_mode="r")
    assert gotensor.from_numpy(mapped).add_(1).tolist() == [2, 2, 2]
    assert mapped.tolist() == [1, 1, 1]


def test_an_unaligned_array_is_calculated_with():
    array = np.frombuffer(bytearray(401), "f", offset=1)
    array[:] = 2
    assert gotensor.from_numpy(array).mul_(3).sum().item() == array.sum() == 600


@pytest.mark.parametrize(
    ("array", "error", "cause"),
    [
        (np.ones(2)[::-1], ValueError, "negative"),
        (np.ones(2, ">f4"), ValueError, "byte order"),
        (np.array(["a"]), TypeError, "str"),
        (np.array([None]), TypeError, "object"),
        ([1.0], TypeError, "list"),
    ],
)
def test_an_array_that_cannot_be_shared_is_refused(array, error, cause):
    with pytest.raises(error, match=cause):
        gotensor.from_numpy(array)


def test_a_tensor_that_cannot_be_shared_is_refused():
    tracked = gotensor.ones(1, requires_grad=True)
    with pytest.raises(RuntimeError, match="detach"):
        tracked.numpy()
    with pytest.raises(TypeError, match="bfloat16"):
        gotensor.ones(1).bfloat16().numpy()
    assert tracked.numpy(force=True).tolist() == [1]


def test_a_gpu_tensor_needs_copying_first(cuda):
    tensor = gotensor.ones(1, device=cuda)
    with pytest.raises(TypeError, match="cpu"):
        np.asarray(tensor)
    assert tensor.numpy(force=True).tolist() == [1]


def test_numpys_numbers_and_arrays_are_operands():
    tensor = gotensor.tensor([1.0, 2])
    for result in (np.float64(2) * tensor, tensor * np.int8(2), tensor * np.full(2, 2, "f")):
        assert (result.type(), result.tolist()) == ("torch.FloatTensor", [2, 4])
    assert np.square(tensor).tolist() == [1, 4]


def test_an_array_operand_has_numpys_promotion():
    small = gotensor.tensor([100, 200], dtype=gotensor.uint8)
    assert (small * np.array(2)).tolist() == (np.array(2) * small).tolist() == [200, 400]
    assert (small / np.array([1, 3])[::-1]).tolist() == [100 / 3, 200]
    assert (gotensor.ones(1, 2) @ np.ones((2, 1))).dtype == gotensor.float64
    assert ((small > 0) * np.ones(2, bool)).dtype == gotensor.bool


def test_subtracting_an_array_in_place_makes_a_new_tensor():
    tensor = original = gotensor.ones(2)
    tensor -= np.ones(2)
    assert (tensor.tolist(), original.tolist()) == ([0, 0], [1, 1])
