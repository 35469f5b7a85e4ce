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
from gotensor._copying import WhetherPickled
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
# A storage below this size is cheaper to copy than to share.
SMALL_BYTES = 64 << 10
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


def _is_in_reserve(descriptor: int) -> bool:
    """The last eighth of a process's descriptors, and of its mappings, is left to the program."""
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    return descriptor >= min(most_descriptors, _MOST_MAPPINGS) * 7 // 8


def _has_room_to_send() -> bool:
    # These are the lowest two that are free, as many as sending a segment takes.
    probes = os.pipe()
    for probe in probes:
        os.close(probe)
    return not _is_in_reserve(max(probes))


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
        if may_end_first and not _has_room_to_send():
            return storage.__reduce__()
        segment = move_to_segment(storage)
        segment.was_asked_for = False
    elif segment.was_asked_for or storage.nbytes() >= SMALL_BYTES:
        # Sending each row of a large tensor mustn't copy all of it each time.
        return by_handle(storage, segment)
    return by_handle(storage, segment, storage.__reduce__() if may_end_first else None)


def by_handle(storage: UntypedStorage, segment: Segment, copy: object = None) -> tuple[Any, ...]:
    """Has the receiver fetch the descriptor from this process, or failing that, use the copy."""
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
        if segment is None and copy is not None and _is_in_reserve(descriptor):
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
ForkingPickler.register(WhetherPickled, lambda _: (bool, ()))
