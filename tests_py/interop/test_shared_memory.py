"""Memory that other libraries share: by address, DLPack, buffers and the CUDA array interface."""

import ctypes
import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import gotensor
from gotensor import from_dlpack
from gotensor.utils.dlpack import to_dlpack

NAMES = """bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64
    complex64 complex128"""
DTYPES = [getattr(gotensor, name) for name in NAMES.split()]


def grid(device="cpu", dtype=gotensor.float32):
    return gotensor.arange(12).view(3, 4).to(device, dtype)


def through_cuda_interface(tensor, convert=gotensor.as_tensor):
    return convert(
        SimpleNamespace(__cuda_array_interface__=tensor.__cuda_array_interface__, of=tensor)
    )


def test_pointer_is_shared_and_released_once_after_the_last_view(device):
    memory, releases = grid(device), []
    tensor = gotensor.from_pointer(
        memory.data_ptr(),
        (2, 3),
        dtype=memory.dtype,
        device=device,
        strides=(1, 4),
        on_release=lambda: releases.append(memory.sum().item()),
    )
    assert tensor.tolist() == [[0, 4, 8], [1, 5, 9]]
    view, storage = tensor[1], tensor.untyped_storage()
    del tensor
    view.zero_()
    del view
    assert releases == []
    del storage
    assert releases == [66 - 15]


def test_pointer_is_on_the_cpu_whatever_the_default(cuda):
    memory = (ctypes.c_int32 * 2)(5, 6)
    gotensor.set_default_device(cuda)
    tensor = gotensor.from_pointer(ctypes.addressof(memory), [2], dtype=gotensor.int32)
    assert (tensor.is_cuda, tensor.tolist()) == (False, [5, 6])
    with pytest.raises(RuntimeError, match="can't resize"):
        tensor.resize_(3)


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"address": 0}, ValueError, "not the address"),
        ({"address": -8}, ValueError, "not the address"),
        ({"shape": [-1]}, RuntimeError, "negative"),
        ({"strides": [-1]}, RuntimeError, "negative"),
        ({"strides": []}, RuntimeError, "differ in length"),
        ({"device": "mps"}, RuntimeError, "no back end"),
        ({"on_release": 3}, TypeError, "callable"),
    ],
)
def test_refused_pointer_is_not_released(change, error, cause):
    memory, releases = grid(), []
    arguments = {"address": memory.data_ptr(), "shape": [2], "dtype": memory.dtype}
    with pytest.raises(error, match=cause):
        gotensor.from_pointer(**arguments | {"on_release": lambda: releases.append(1)} | change)
    gc.collect()
    assert releases == []


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_both_protocols_carry_the_dtypes_that_both_know(device, dtype):
    source = grid(device, dtype).t()[1:]
    twins = [
        from_dlpack(source),
        from_dlpack(to_dlpack(source)),
        gotensor.asarray(to_dlpack(source)),
    ]
    for twin in twins + ([through_cuda_interface(source)] if source.is_cuda else []):
        assert (twin.dtype, twin.device, twin.shape) == (dtype, source.device, source.shape)
        assert (twin.data_ptr(), twin.stride()) == (source.data_ptr(), source.stride())


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (2, 3)])
def test_dlpack_goes_to_and_from_numpy(shape):
    tensor = gotensor.rand(shape)
    array = np.from_dlpack(tensor)
    from_dlpack(array).fill_(2)
    assert array.shape == shape
    assert gotensor.equal(tensor, gotensor.full(shape, 2.0))


def test_capsule_keeps_memory_until_it_or_its_consumer_goes():
    for consume in (lambda capsule: capsule, from_dlpack):
        array = np.ones(3)
        alive = weakref.ref(array)
        holder = consume(from_dlpack(array).__dlpack__(max_version=(1, 0)))
        del array
        assert alive() is not None
        del holder
        assert alive() is None


def test_exported_memory_stays_in_place():
    tensor = grid()
    array = np.from_dlpack(tensor)
    with pytest.raises(RuntimeError, match="can't resize"):
        tensor.resize_(1000)
    tensor.set_()
    gotensor.zeros(12)
    assert array.sum() == 66


def test_capsule_is_used_once():
    capsule = to_dlpack(grid())
    from_dlpack(capsule)
    for used_or_none in (capsule, 3):
        with pytest.raises(RuntimeError, match="not been used"):
            from_dlpack(used_or_none)


def test_read_only_memory_is_never_written():
    array = np.arange(3.0)
    array.flags.writeable = False
    tensor = from_dlpack(array)
    assert not np.from_dlpack(tensor).flags.writeable
    assert not tensor.numpy().flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        to_dlpack(tensor)
    assert (tensor.add_(1).tolist(), array.tolist()) == ([1, 2, 3], [0, 1, 2])


def test_copy_is_made_only_when_asked_for_or_needed(cuda):
    host, gpu = grid(), grid(cuda)
    assert from_dlpack(host, copy=True).data_ptr() != host.data_ptr()
    assert from_dlpack(to_dlpack(host), copy=True).data_ptr() != host.data_ptr()
    assert from_dlpack(np.arange(3)[::-1], copy=True).tolist() == [2, 1, 0]
    assert from_dlpack(host, device=cuda).is_cuda
    assert np.from_dlpack(gpu, device="cpu").tolist() == host.tolist()
    with pytest.raises(ValueError, match="without a copy"):
        from_dlpack(gpu, device="cpu", copy=False)
    with pytest.raises(ValueError, match="without a copy"):
        gpu.__dlpack__(dl_device=(1, 0), copy=False)


def test_producer_from_before_version_one_is_accepted():
    tensor = grid()
    old = SimpleNamespace(__dlpack__=lambda: to_dlpack(tensor), __dlpack_device__=lambda: (1, 0))
    assert from_dlpack(old).data_ptr() == tensor.data_ptr()
    assert from_dlpack(old, copy=True).data_ptr() != tensor.data_ptr()


def test_dlpack_refusals_name_the_cause():
    for source, cause in [
        (np.arange(3)[::-1], "negative"),
        (grid().to("meta"), "meta device"),
        (grid().requires_grad_(), "requires grad"),
        (grid().to_sparse(), "sparse"),
    ]:
        with pytest.raises(BufferError, match=cause):
            from_dlpack(source)


def test_export_to_another_stream_waits_for_the_current_one(cuda):
    with gotensor.cuda.Stream() as stream:
        tensor = grid(cuda) + 1
        assert tensor.__dlpack_device__() == (2, 0)
        assert tensor.__cuda_array_interface__["stream"] == stream.cuda_stream
        capsule = tensor.__dlpack__(stream=1)
        assert stream.query()
    assert from_dlpack(capsule).sum().item() == 78
    with pytest.raises(AssertionError, match="names no CUDA stream"):
        tensor.__dlpack__(stream=0)


def test_cuda_interface_describes_memory_and_keeps_it(cuda):
    tensor = grid(cuda)[:, 1::2]
    assert tensor.__cuda_array_interface__ == {
        "version": 3,
        "typestr": "<f4",
        "shape": (3, 2),
        "strides": (16, 8),
        "data": (tensor.data_ptr(), False),
        "stream": 1,
    }
    assert through_cuda_interface(tensor, gotensor.asarray).data_ptr() == tensor.data_ptr()
    assert through_cuda_interface(tensor, gotensor.tensor).data_ptr() != tensor.data_ptr()
    twin = through_cuda_interface(tensor)
    tensor.data = gotensor.zeros(1, device=cuda)
    gotensor.zeros(12, device=cuda)
    assert twin.tolist() == [[1, 3], [5, 7], [9, 11]]
    assert not hasattr(grid(), "__cuda_array_interface__")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"typestr": ">f4"}, TypeError),
        ({"typestr": "<f16"}, TypeError),
        ({"strides": (16, 2)}, ValueError),
        ({"strides": (-16, 4)}, ValueError),
        ({"mask": object()}, NotImplementedError),
    ],
)
def test_cuda_array_that_no_tensor_can_show_is_refused(cuda, change, error):
    tensor = grid(cuda)
    array = SimpleNamespace(__cuda_array_interface__=tensor.__cuda_array_interface__ | change)
    with pytest.raises(error):
        gotensor.as_tensor(array)


def test_frombuffer_shares_memory():
    tensor = grid()
    gotensor.frombuffer(tensor.numpy(), dtype=tensor.dtype, offset=8, count=1).fill_(-2)
    assert tensor[0].tolist() == [0, 1, -2, 3]


def test_bytes_of_integers_are_their_values():
    text = gotensor.tensor([104, 105])
    assert bytes(text) == bytearray(text) == b"hi"
    with pytest.raises(TypeError):
        memoryview(text)


def test_mapped_file_is_written_only_if_shared(tmp_path):
    path = tmp_path / "mapped"
    gotensor.ShortStorage.from_file(path, shared=True, size=2).fill_(1)
    private = gotensor.UntypedStorage.from_file(path, nbytes=3)
    assert private.tolist() == [1, 0, 1]
    private.fill_(9)
    assert path.read_bytes() == bytes([1, 0, 1, 0])
    with pytest.raises(RuntimeError, match="has 4 bytes"):
        gotensor.UntypedStorage.from_file(path, nbytes=5)
