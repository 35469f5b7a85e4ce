"""Typed and untyped storages, and the tensors that view them."""

import struct

import pytest

import gotensor
from support.kinds import DTYPES, legacy_class


@pytest.mark.parametrize("kind", DTYPES)
def test_each_class_makes_its_own_storages(kind, device):
    cls = legacy_class(f"{kind}Storage", device)
    storage = cls([1, 0, 1])
    assert type(storage) is gotensor.TypedStorage
    assert {c for c in gotensor._storage_classes if isinstance(storage, c)} == {cls, type(storage)}
    assert (storage.dtype, storage.device.type) == (DTYPES[kind], device)
    assert (storage.tolist(), storage.nbytes()) == ([1, 0, 1], 3 * cls.dtype.itemsize)
    assert (len(cls()), cls(5).size()) == (0, 5)
    assert legacy_class(f"{kind}Tensor", device)(storage).storage_type() is cls


def test_a_views_storage_is_the_whole_memory(device):
    base = gotensor.tensor([0.0, 1, 2, 3], device=device)
    storage = base[2:].storage()
    storage[-1] = 9
    storage[:2] = 7
    assert list(storage) == base.tolist() == [7, 7, 2, 9]
    assert storage.data_ptr() == base.data_ptr() == base[2:].data_ptr() - 8
    assert base[2:].untyped_storage() is base.untyped_storage() is storage.untyped()


def test_an_untyped_storage_is_the_bytes():
    tensor = gotensor.tensor([1.5, -2])
    storage = tensor.untyped_storage()
    assert bytes(storage.tolist()) == struct.pack("2f", 1.5, -2)
    storage[4:].fill_(0)
    assert tensor.tolist() == [1.5, 0]


def test_copies_and_conversions_share_nothing():
    storage = gotensor.FloatStorage([1.5, 2])
    copies = [storage.clone(), storage.int(), storage.type("torch.DoubleStorage")]
    storage.fill_(0)
    assert [copy.tolist() for copy in copies] == [[1.5, 2], [1, 2], [1.5, 2]]
    assert storage.copy_(copies[0]).tolist() == [1.5, 2]


def test_from_buffer_reads_either_byte_order():
    assert gotensor.ShortStorage.from_buffer(b"\1\0\0\1", "little").tolist() == [1, 256]
    assert gotensor.ShortStorage.from_buffer(b"\1\0\0\1", "big").tolist() == [256, 1]
    pair = struct.pack(">ff", 1, 2)
    assert gotensor.ComplexFloatStorage.from_buffer(pair, "big").tolist() == [1 + 2j]
    with pytest.raises(ValueError):
        gotensor.ShortStorage.from_buffer(b"odd", "little")


def test_set_makes_a_tensor_view_a_storage(device):
    storage = legacy_class("FloatStorage", device)(range(6))
    tensor = gotensor.empty(0, device=device)
    assert tensor.set_(storage, 1, (2, 2), (1, 2)).tolist() == [[1, 3], [2, 4]]
    assert tensor.new().set_(tensor).is_set_to(tensor)
    assert tensor.set_().shape == (0,)
    with pytest.raises(RuntimeError):
        tensor.long().set_(storage)


def test_resizing_keeps_the_leading_elements_and_older_views(device):
    tensor = gotensor.tensor([0.0, 1, 2, 3], device=device)
    view = tensor[2:]
    assert tensor.resize_(1, 2).tolist() == [[0, 1]]
    assert len(tensor.storage()) == 4
    assert tensor.resize_(5000)[:4].tolist() == [0, 1, 2, 3]
    tensor[3] = 9
    assert view.tolist() == [2, 9]


def test_a_tensor_beyond_its_shrunken_storage_is_refused(device):
    tensor = gotensor.ones(100, device=device)
    tensor.storage().resize_(2)
    with pytest.raises(RuntimeError, match="storage"):
        tensor.sum()
    tensor.storage().resize_(100)
    assert tensor[:2].tolist() == [1, 1]


def test_bad_uses_are_refused():
    storage = gotensor.FloatStorage(2)
    with pytest.raises(IndexError):
        storage[2]
    with pytest.raises(RuntimeError):
        storage.copy_(gotensor.FloatStorage(3))
    with pytest.raises(RuntimeError):
        gotensor.FloatStorage(-1)
    with pytest.raises(TypeError):
        gotensor.FloatStorage(1.5)


def test_asarray_shares_a_storages_memory(device):
    values = gotensor.arange(4.0, device=device)
    gotensor.asarray(values.untyped_storage()[4:12], dtype=gotensor.float32).neg_()
    assert values.tolist() == [0, -1, -2, 3]
    assert gotensor.asarray(values.storage()).equal(values)
