"""NVIDIA GPUs: their tensor types, devices, streams, memory and random numbers.

Importing this module loads none of NVIDIA's libraries.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from gotensor import _C, _legacy
from gotensor._C import OutOfMemoryError
from gotensor.cuda import sparse
from gotensor.cuda._devices import (
    current_device,
    device,
    device_count,
    device_of,
    get_device_capability,
    get_device_name,
    get_device_properties,
    init,
    is_available,
    is_bf16_supported,
    is_initialized,
    set_device,
    synchronize,
)
from gotensor.cuda.memory import (
    empty_cache,
    max_memory_allocated,
    max_memory_cached,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_cached,
    memory_reserved,
    memory_stats,
    reset_max_memory_allocated,
    reset_max_memory_cached,
    reset_peak_memory_stats,
)
from gotensor.cuda.random import (
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    manual_seed,
    manual_seed_all,
    seed,
    seed_all,
    set_rng_state,
    set_rng_state_all,
)
from gotensor.cuda.streams import Event, Stream, current_stream, default_stream, set_stream, stream
from gotensor.storage import _CUDA_CLASSES

if TYPE_CHECKING:
    from gotensor._legacy_names import *  # noqa: F403

globals().update(_legacy.types_in(__name__), **_CUDA_CLASSES)


def _version() -> str | None:
    return _C._cuda_version() if is_available() else None
