"""How multiprocessing sends a storage: it moves to shared memory, whose descriptor is sent.

Importing this module teaches multiprocessing's pickler to do that.
"""

from __future__ import annotations

import os
import pickle
import resource
import weakref
from multiprocessing import parent_process
from multiprocessing.context import get_spawning_popen
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any

from gotensor._C import Tensor
from gotensor._interop import segments
from gotensor._interop.segments import (
    Segment,
    adopt,
    by_key,
    can_share,
    move_to_segment,
    segment_of,
)
from gotensor._tensor.storages import UntypedStorage

# Linux's default for vm.max_map_count.
_MOST_MAPPINGS = 65530
# A fork server passes on about 250 descriptors to a new process.
_MOST_INHERITED = 200

# The handles that each process has been given as it starts, by their segments' keys.
_inherited: weakref.WeakKeyDictionary[Any, dict[bytes, object]] = weakref.WeakKeyDictionary()


def _handle(segment: Segment) -> object:
    """What a pickle holds in place of the descriptor."""
    if (starting := get_spawning_popen()) is None:
        return DupFd(segment.descriptor)
    # A new process may inherit a descriptor only once.
    handles = _inherited.setdefault(starting, {})
    if segment.key not in handles:
        if starting.method == "forkserver" and len(handles) == _MOST_INHERITED:
            from multiprocessing import resource_sharer

            return resource_sharer.DupFd(segment.descriptor)
        handles[segment.key] = DupFd(segment.descriptor)
    return handles[segment.key]


def _is_crowded() -> bool:
    """Whether one more segment would take from the upper half of the descriptors or mappings."""
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    # These are the lowest two that are free, as many as sending a segment takes.
    probes = os.pipe()
    for probe in probes:
        os.close(probe)
    return max(probes) >= min(most_descriptors, _MOST_MAPPINGS) // 2


def reduce_storage(storage: UntypedStorage) -> tuple[Any, ...]:
    if not can_share(storage):
        if storage.is_cuda and segments.wants_gpu_sharing:
            raise NotImplementedError(
                "share_memory_() was called on a GPU's memory, which processes can't share: "
                "keep shared tensors on the CPU"
            )
        return storage.__reduce__()
    # A descriptor is fetched from its sender, and a child may be gone before its result is read.
    may_end_first = parent_process() is not None and get_spawning_popen() is None
    if (segment := segment_of(storage)) is None:
        if may_end_first and _is_crowded():
            return storage.__reduce__()
        segment = move_to_segment(storage)
        segment.was_asked_for = False
    copy = storage.__reduce__() if may_end_first and not segment.was_asked_for else None
    return _receive, (_handle(segment), segment.key, storage.nbytes(), str(storage.device), copy)


def _receive(handle: Any, key: bytes, nbytes: int, device: str, copy: Any) -> UntypedStorage:
    segment = by_key.get(key)
    try:
        descriptor = handle.detach()
    except (ConnectionError, EOFError, FileNotFoundError) as error:
        if segment is None and copy is None:
            raise RuntimeError(
                "the process that sent a shared tensor ended before it was received: "
                "keep that process alive until then, or send a clone()"
            ) from error
    else:
        if segment is None and copy is not None and _is_crowded():
            os.close(descriptor)
        else:
            segment = adopt(descriptor, key)
    if segment is not None:
        return segment.storage(nbytes, device)
    rebuild, arguments = copy
    return rebuild(*arguments)


def _reduce_tensor(tensor: Tensor) -> Any:
    if not tensor.is_leaf:
        raise RuntimeError(
            "gradients can't flow between processes, so a tensor with a grad_fn can't be sent: "
            "send its detach()"
        )
    return tensor.__reduce_ex__(pickle.DEFAULT_PROTOCOL)


ForkingPickler.register(UntypedStorage, reduce_storage)
ForkingPickler.register(Tensor, _reduce_tensor)
