"""NVIDIA GPUs: their tensor types, devices, streams, memory and random numbers.

Importing this module loads none of NVIDIA's libraries.
"""

from __future__ import annotations

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING, Any

from gotensor import _C
from gotensor._C import OutOfMemoryError as OutOfMemoryError
from gotensor._loading import lazy as _lazy
from gotensor._tensor import legacy_types as _legacy_types
from gotensor._tensor import storages as _storages
from gotensor.cuda import nccl, nvtx, profiler, sparse
from gotensor.cuda._devices import *
from gotensor.cuda.graphs import *
from gotensor.cuda.memory import *
from gotensor.cuda.random import *
from gotensor.cuda.random import _generator
from gotensor.cuda.streams import *

if TYPE_CHECKING:
    from gotensor._stubs.legacy_names import *

globals().update(_legacy_types.types_in(__name__), **_storages.CUDA_CLASSES)


def __getattr__(name: str) -> Any:
    if name == "default_generators":  # Counting the GPUs loads NVIDIA's libraries.
        return tuple(map(_generator, range(device_count())))
    return _lazy.attribute(__name__, name)
