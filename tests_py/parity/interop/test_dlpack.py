"""DLPack capsules, as PyTorch reads and writes them, and as dlpack.h lays them out."""

import ctypes
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch

import gotensor
from gotensor.utils import dlpack

NAMES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32"]
NAMES += ["float64", "complex64", "complex128"]

CONSUMER = """
#include <ATen/dlpack.h>
#include <pthread.h>

static void *delete(void *managed) {
    ((DLManagedTensorVersioned *)managed)->deleter(managed);
    return NULL;
}

int consume(DLManagedTensorVersioned *managed) {
    DLTensor t = managed->dl_tensor;
    int is_right = managed->version.major == DLPACK_MAJOR_VERSION && t.ndim == 2
        && managed->flags == DLPACK_FLAG_BITMASK_READ_ONLY && t.device.device_type == kDLCPU
        && t.dtype.code == kDLUInt && t.dtype.bits == 8 && t.dtype.lanes == 1
        && t.shape[0] == 3 && t.shape[1] == 2 && t.strides[0] == 1 && t.strides[1] == 3
        && ((char *)t.data + t.byte_offset)[4] == 'e';
    pthread_t thread;
    pthread_create(&thread, NULL, delete, managed);
    pthread_join(thread, NULL);
    return is_right;
}
"""


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("versioned", [False, True])
def test_tensors_cross_both_ways_without_a_copy(name, versioned):
    theirs = torch.arange(12).view(3, 4).to(getattr(torch, name)).t()[1:]
    ours = dlpack.from_dlpack(theirs if versioned else torch.utils.dlpack.to_dlpack(theirs))
    back = torch.from_dlpack(ours if versioned else dlpack.to_dlpack(ours))
    assert (ours.dtype, ours.tolist()) == (getattr(gotensor, name), theirs.tolist())
    assert (back.dtype, back.stride()) == (theirs.dtype, theirs.stride())
    assert back.data_ptr() == theirs.data_ptr()


def test_c_consumer_reads_the_capsule_and_deletes_it_on_its_own_thread(tmp_path):
    # pip's PyTorch keeps its headers in the package, and conda's in the environment.
    headers = [f"-I{folder}/include" for folder in (Path(torch.__file__).parent, sys.prefix)]
    library = tmp_path / "consumer.so"
    command = ["gcc", "-shared", "-fPIC", "-pthread", *headers, "-o", library, "-xc", "-"]
    subprocess.run(command, input=CONSUMER, text=True, check=True)
    releasers = []

    class Text(bytes):
        def __del__(self):
            releasers.append(threading.get_ident())

    tensor = gotensor.frombuffer(Text(b"abcdef"), dtype=gotensor.uint8).view(2, 3).t()
    capsule = ctypes.py_object(tensor.__dlpack__(max_version=(1, 0)))
    del tensor
    open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    managed = ctypes.c_void_p(open_capsule(capsule, b"dltensor_versioned"))
    ctypes.pythonapi.PyCapsule_SetName(capsule, None)
    assert releasers == []
    assert ctypes.CDLL(library).consume(managed)
    assert len(releasers) == 1
    assert releasers != [threading.get_ident()]
