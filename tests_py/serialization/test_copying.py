"""Pickles and copies."""

import copy
import io
import pickle
from multiprocessing.reduction import ForkingPickler

import pytest

import gotensor
import gotensor.multiprocessing
from support.kinds import DTYPES


@pytest.fixture(params=["pickle", "deepcopy"])
def duplicate(request):
    return copy.deepcopy if request.param == "deepcopy" else lambda x: pickle.loads(pickle.dumps(x))


class Tagged(gotensor.Tensor):
    pass


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)
def test_a_duplicate_is_equal_and_independent(duplicate, dtype):
    original = gotensor.arange(6).to(dtype).view(2, 3).t()[1:]
    values, twin = original.tolist(), duplicate(original)
    original.zero_()
    assert (twin.tolist(), twin.dtype) == (values, dtype)
    assert (twin.stride(), twin.storage_offset()) == ((1, 3), 1)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_scalars_and_empty_tensors_keep_shape_and_device(duplicate, device, shape):
    twin = duplicate(gotensor.ones(shape, device=device))
    assert (twin.shape, twin.device.type) == (shape, device)


def test_what_shared_memory_still_does_in_a_deep_copy(device):
    base = gotensor.zeros(3, device=device)
    whole, again, part, storage = copy.deepcopy([base, base, base[1:], base.storage()])
    part.fill_(1)
    assert whole is again
    assert whole.tolist() == storage.tolist() == [0, 1, 1]
    assert base.tolist() == [0, 0, 0]


def test_unpickled_tensors_share_nothing(device):
    series = gotensor.arange(5.0, device=device)
    windows = [series[i : i + 3 : 2] for i in range(3)]
    *loaded, again, nothing = pickle.loads(pickle.dumps([*windows, windows[0], series[:0]]))
    for window in loaded:
        window -= window.mean()
    assert [(window.tolist(), window.stride()) for window in loaded] == [([-1, 1], (2,))] * 3
    assert again is loaded[0]
    assert nothing.shape == (0,)
    assert copy.copy(again).data_ptr() == again.data_ptr()


def test_unpickled_rows_do_not_each_copy_the_matrix():
    rows = pickle.loads(pickle.dumps(list(gotensor.zeros(100, 4))))
    assert sum(row.untyped_storage().nbytes() for row in rows) < 2 * 400 * 4


class Reducing(gotensor.Tensor):
    def __reduce_ex__(self, protocol):
        return super().__reduce_ex__(protocol)


def test_save_and_multiprocessing_keep_a_subclass_shared():
    base, file = gotensor.zeros(3), io.BytesIO()
    pair = [base.as_subclass(Reducing), base[1:].as_subclass(Reducing)]
    gotensor.save(pair, file)
    saved = gotensor.load(io.BytesIO(file.getvalue()), weights_only=False)
    for whole, part in saved, pickle.loads(ForkingPickler.dumps(pair)):
        part.fill_(1)
        assert whole.tolist() == [0, 1, 1]


def test_class_attributes_and_requires_grad_carry_over(duplicate):
    original = Tagged([1]).requires_grad_()
    original.notes = [original]
    twin = duplicate(original)
    assert type(twin) is Tagged
    assert twin.requires_grad and twin.is_leaf
    assert twin.notes[0] is twin


def test_a_deep_copy_has_its_own_gradient():
    w = gotensor.ones(2, requires_grad=True)
    w.sum().backward()
    twin = copy.deepcopy(w)
    twin.sum().backward()
    assert (w.grad.tolist(), twin.grad.tolist()) == ([1, 1], [2, 2])


def test_a_history_is_not_copied():
    result = gotensor.ones(2, requires_grad=True) * 2
    with pytest.raises(RuntimeError, match="leaf"):
        copy.deepcopy(result)
    assert pickle.loads(pickle.dumps(result)).is_leaf


def test_a_shallow_copy_shares_the_memory():
    original = gotensor.ones(2)
    twin = copy.copy(original)
    assert twin is not original and twin.data_ptr() == original.data_ptr()


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_works(protocol):
    things = [gotensor.ones(1), gotensor.Size([2]), gotensor.device("cuda:1"), gotensor.int8]
    assert repr(pickle.loads(pickle.dumps(things, protocol))) == repr(things)


def test_constants_and_named_results_survive(duplicate):
    for constant in (*DTYPES.values(), gotensor.strided, gotensor.channels_last):
        assert duplicate(constant) is constant
    assert duplicate(gotensor.tensor([1, 5]).max(0)).indices.item() == 1


def test_a_pickle_loads_in_a_new_process(run_python, tmp_path):
    (tmp_path / "tensor.pickle").write_bytes(pickle.dumps(gotensor.tensor([1, 2])))
    process = run_python("import pickle; print(pickle.load(open('tensor.pickle', 'rb')))")
    assert process.stdout == "tensor([1, 2])\n"


class Slotted(gotensor.Tensor):
    __slots__ = ("notes",)


class SlottedParameter(gotensor.nn.Parameter):
    __slots__ = ("notes",)


@pytest.mark.parametrize("cls", [Slotted, SlottedParameter])
def test_slots_are_copied(duplicate, cls):
    original = gotensor.ones(1).as_subclass(cls)
    original.notes = [1]
    twin = duplicate(original)
    assert (twin.notes, twin.notes is original.notes) == ([1], False)
