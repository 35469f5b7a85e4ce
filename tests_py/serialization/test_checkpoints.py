"""Saving and loading checkpoints, sound and damaged."""

import argparse
import errno
import gc
import gzip
import io
import os
import pickle
import weakref
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gotensor
from gotensor import nn, serialization

formats = pytest.mark.parametrize("zipped", [True, False])


def saved(value, zipped=True, **options):
    file = io.BytesIO()
    gotensor.save(value, file, _use_new_zipfile_serialization=zipped, **options)
    return file.getvalue()


def loaded(data, **options):
    return gotensor.load(io.BytesIO(data), **options)


def rezipped(data, change=lambda content: content, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith("pkl") else old.read(name))
    return file.getvalue()


class Caller:
    def __reduce__(self):
        return os.getpid, ()


class Settings:
    pass


@formats
def test_views_share_their_storage_again(device, zipped):
    whole = gotensor.arange(6.0, device=device)
    first, view = loaded(saved([whole, whole.view(2, 3).t()[1:]], zipped))
    first.add_(1)
    assert view.device == whole.device
    assert view.tolist() == [[2, 5], [3, 6]]


@formats
@pytest.mark.parametrize("protocol", [2, 5])
def test_plain_data_loads_by_default(zipped, protocol):
    plain = [argparse.Namespace(lr=0.1), np.float32(2), np.str_("é"), {1}, b"\xff", 1j, range(2)]
    plain += [gotensor.int8, gotensor.Size([1]), gotensor.device("cpu"), gotensor.FloatTensor]
    array = np.arange(6, dtype=">i4").reshape(2, 3).T
    got, got_array = loaded(saved([plain, array], zipped, pickle_protocol=protocol))
    assert got == plain
    assert list(map(type, got)) == list(map(type, plain))
    assert got_array.tolist() == array.tolist()


@formats
def test_code_runs_only_when_trusted(zipped):
    data = saved(Caller(), zipped)
    with pytest.raises(pickle.UnpicklingError, match="getpid"):
        loaded(data)
    assert loaded(data, weights_only=False) == os.getpid()
    assert loaded(data, pickle_module=pickle) == os.getpid()


def test_another_pickle_module_loads_tensors():
    other = SimpleNamespace(Unpickler=pickle.Unpickler)
    assert loaded(saved(gotensor.ones(2)), pickle_module=other).tolist() == [1, 1]


@formats
def test_loaded_memory_is_freed_with_its_tensor(zipped):
    storage = weakref.ref(loaded(saved(gotensor.ones(2), zipped)).untyped_storage())
    assert storage() is None


def test_a_file_cannot_change_a_class_or_hold_object_arrays():
    change = b"\x80\x02cargparse\nNamespace\nN}X\x01\x00\x00\x00aK\x01s\x86b."
    with pytest.raises(pickle.UnpicklingError, match="changes a type"):
        loaded(rezipped(saved(0), lambda _: change))
    with pytest.raises(pickle.UnpicklingError, match="dtype object"):
        loaded(saved(np.array([None])))


def test_safe_globals_last_for_their_block():
    data = saved(Settings())
    with serialization.safe_globals([Settings]):
        assert isinstance(loaded(data), Settings)
    with pytest.raises(pickle.UnpicklingError, match="Settings"):
        loaded(data)


@formats
def test_a_whole_model_is_saved_under_torch_names(zipped):
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
    model.extras = [nn.functional.gelu, nn.functional.relu, gotensor.tanh, nn.ParameterList()]
    data = saved(model, zipped)
    assert b"gotensor" not in data
    twin = loaded(data, weights_only=False)
    assert twin.extras[:3] == model.extras[:3]
    assert gotensor.equal(twin(gotensor.ones(2)), model(gotensor.ones(2)))


def test_map_location_in_each_form(device):
    data, place = saved(gotensor.ones(2, device=device)), gotensor.ones(1, device=device).device
    for rule in ("cpu", gotensor.device("cpu"), {str(place): "cpu"}, lambda storage, _: storage):
        assert loaded(data, map_location=rule).device.type == "cpu"
    assert loaded(data, map_location=lambda *_: None).device == place
    assert loaded(saved(gotensor.ones(2)), map_location=device).device == place


def test_a_missing_device_gives_the_cpu_and_a_warning():
    data = rezipped(saved(gotensor.ones(2)), lambda content: content.replace(b"cpu", b"mps"))
    with pytest.warns(UserWarning, match="mps"):
        assert loaded(data).tolist() == [1, 1]


def test_python_2_strings_follow_the_encoding():
    data = rezipped(saved(0), lambda _: b"\x80\x02U\x01\xe9.")
    assert loaded(data, encoding="latin1") == "é"
    with pytest.raises(UnicodeDecodeError, match="latin1"):
        loaded(data)


def test_mapped_tensors_leave_the_file_alone(tmp_path):
    gotensor.save([gotensor.ones(3), gotensor.ones(0)], path := tmp_path / "a.pt")
    mapped, _ = gotensor.load(path, mmap=True)
    assert mapped.data_ptr() % 64 == 0
    assert not mapped.untyped_storage().resizable()
    mapped.add_(1)
    assert gotensor.load(path)[0].tolist() == [1, 1, 1]
    gotensor.save(0, path)
    assert mapped.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    "open_mapped",
    [
        lambda path: gotensor.load(path, mmap=True).untyped_storage(),
        lambda path: gotensor.UntypedStorage.from_file(path, nbytes=4),
        lambda path: gotensor.UntypedStorage.from_file(path, shared=True, nbytes=4),
    ],
)
def test_a_mapping_holds_no_descriptor_and_ends_with_its_last_user(tmp_path, open_mapped):
    gotensor.save(gotensor.tensor([*b"PK\3\4"], dtype=gotensor.uint8), path := tmp_path / "a.pt")
    part = open_mapped(path)[:2]
    gc.collect()
    assert path not in [link.resolve() for link in Path("/proc/self/fd").iterdir()]
    assert str(path) in Path("/proc/self/maps").read_text()
    assert part.tolist() == [*b"PK"]
    del part
    gc.collect()
    assert str(path) not in Path("/proc/self/maps").read_text()


def test_a_file_that_cannot_be_mapped_is_named():
    with pytest.raises(OSError, match=r"can't map.*online"):
        gotensor.UntypedStorage.from_file("/sys/devices/system/cpu/online", nbytes=1)


def test_compressed_checkpoints_load(tmp_path):
    with gzip.open(tmp_path / "a.gz", "wb") as file:
        gotensor.save(gotensor.ones(2), file)
    with gzip.open(tmp_path / "a.gz") as file:
        assert gotensor.load(file).tolist() == [1, 1]
    assert (
        loaded(rezipped(saved(gotensor.ones(999)), compression=zipfile.ZIP_DEFLATED)).sum() == 999
    )


@formats
def test_every_cut_is_reported(zipped):
    data = saved(gotensor.ones(2), zipped)
    for length in range(1, len(data)):
        with pytest.raises(RuntimeError, match="cut short"):
            loaded(data[:length])


def test_no_damaged_byte_changes_the_values():
    data = saved(gotensor.tensor([1.0, 2.0]))
    for place in range(len(data)):
        try:
            outcome = loaded(data[:place] + bytes([data[place] ^ 255]) + data[place + 1 :]).tolist()
        except (RuntimeError, pickle.UnpicklingError) as error:
            outcome = str(error)
        assert outcome == [1, 2] or "damaged" in outcome


def test_sizes_are_checked_against_the_file():
    data = saved(gotensor.ones(7))
    huge = b"\x8a\x06\x00\x00\x00\x00\x00\x01"
    with pytest.raises(RuntimeError, match="should have"):
        loaded(rezipped(data, lambda content: content.replace(b"K\x07t", huge + b"t")))
    with pytest.raises(RuntimeError, match="storage"):
        loaded(rezipped(data, lambda content: content.replace(b"K\x07\x85", huge + b"\x85")))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"<!DOCTYPE html>", "web page"),
        (pickle.dumps([1]), "plain pickle"),
    ],
)
def test_other_files_are_named(content, cause):
    with pytest.raises(pickle.UnpicklingError, match=cause):
        loaded(content)


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    gotensor.save(1, path := tmp_path / "a.pt")
    monkeypatch.setattr(serialization._zip, "write_bytes", full)
    with pytest.raises(OSError, match="No space"):
        gotensor.save(gotensor.ones(2), path)
    assert gotensor.load(path) == 1
    assert list(tmp_path.iterdir()) == [path]


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    gotensor.save(1, path := tmp_path / "a.pt")
    path.chmod(0o600)
    (link := tmp_path / "latest.pt").symlink_to(path)
    gotensor.save(2, link)
    assert (gotensor.load(path), link.is_symlink(), path.stat().st_mode & 0o777) == (2, True, 0o600)
