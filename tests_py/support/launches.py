"""The CUDA stand-in's count of launches and bytes. docs/cuda-stand-in.md defines both."""

import contextlib
import ctypes
import dataclasses
import inspect
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import gotensor


@dataclasses.dataclass
class Counts:
    """Launches and bytes by the kernel's name, or under "cublas" or "memcpy"."""

    by_name: Counter = dataclasses.field(default_factory=Counter)
    bytes_by_name: Counter = dataclasses.field(default_factory=Counter)

    @property
    def launches(self):
        return self.by_name.total()

    @property
    def bytes(self):
        return self.bytes_by_name.total()


def require_standin():
    if "stand-in" not in gotensor.cuda.get_device_name(0):
        pytest.skip("only the stand-in counts launches")


def counts_so_far():
    gotensor.cuda.synchronize()
    library = ctypes.CDLL(str(Path(os.environ["GOTENSOR_CUDA_LIBRARY_PATH"], "libcuda.so.1")))
    library.standin_counts.restype = ctypes.c_char_p
    counts = Counts()
    for name, launches, size in map(str.split, library.standin_counts().decode().splitlines()):
        counts.by_name[name], counts.bytes_by_name[name] = int(launches), int(size)
    return counts


@contextlib.contextmanager
def counted():
    """Gives Counts, which hold the block's work once it has ended.

    Outside `count_only` tensors share allocations, so only the launches mean anything.
    """
    require_standin()
    counts, before = Counts(), counts_so_far()
    yield counts
    after = counts_so_far()
    counts.by_name = after.by_name - before.by_name
    counts.bytes_by_name = after.bytes_by_name - before.bytes_by_name


def count_only(function, *arguments):
    """Returns the Counts that a module's function returns, in a process where kernels don't run.

    The arguments travel as JSON.
    """
    require_standin()
    program = """if True:
        import json, runpy, sys
        path, name, arguments = json.loads(sys.argv[1])
        counts = runpy.run_path(path)[name](*arguments)
        print(json.dumps([counts.by_name, counts.bytes_by_name]))
    """
    call = json.dumps([inspect.getfile(function), function.__name__, arguments])
    environment = os.environ | {
        "GOTENSOR_STANDIN_COUNT_ONLY": "1",
        "GOTENSOR_CUDA_SEPARATE_ALLOCATIONS": "1",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-c", program, call]
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return Counts(*map(Counter, json.loads(output.splitlines()[-1])))
