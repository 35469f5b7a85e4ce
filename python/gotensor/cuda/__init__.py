"""NVIDIA GPUs: their tensor types, devices, streams, memory and random numbers.

Importing this module loads none of NVIDIA's libraries.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gotensor import _C, _lazy, _legacy_types
from gotensor._C import OutOfMemoryError
from gotensor.cuda import nccl, nvtx, sparse
from gotensor.cuda._devices import (
    current_device,
    device,
    device_count,
    device_of,
    get_arch_list,
    get_device_capability,
    get_device_name,
    get_device_properties,
    init,
    is_available,
    is_bf16_supported,
    is_initialized,
    is_tf32_supported,
    set_device,
    synchronize,
)
from gotensor.cuda.graphs import (
    CUDAGraph,
    graph,
    is_current_stream_capturing,
    make_graphed_callables,
)
from gotensor.cuda.memory import (
    empty_cache,
    ipc_collect,
    max_memory_allocated,
    max_memory_cached,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_cached,
    memory_reserved,
    memory_stats,
    memory_summary,
    reset_accumulated_memory_stats,
    reset_max_memory_allocated,
    reset_max_memory_cached,
    reset_peak_memory_stats,
    set_per_process_memory_fraction,
)
from gotensor.cuda.random import (
    _generator,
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
from gotensor.cuda.streams import (
    Event,
    Stream,
    current_stream,
    default_stream,
    get_sync_debug_mode,
    set_stream,
    set_sync_debug_mode,
    stream,
)
from gotensor.storage import _CUDA_CLASSES

if TYPE_CHECKING:
    from gotensor._legacy_names import *  # noqa: F403

globals().update(_legacy_types.types_in(__name__), **_CUDA_CLASSES)


def _version() -> str | None:
    return _C._cuda_version() if is_available() else None


def __getattr__(name: str) -> Any:
    if name == "default_generators":  # Counting the GPUs loads NVIDIA's libraries.
        return tuple(map(_generator, range(device_count())))
    return _lazy.submodule(__name__, name)
