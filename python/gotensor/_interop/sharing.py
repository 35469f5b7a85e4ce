"""How multiprocessing sends a storage: it moves to shared memory, whose descriptor is sent.

Importing this module teaches multiprocessing's pickler to do that.
"""

from __future__ import annotations

import os
import pickle
import resource
import time
import weakref
from contextlib import ExitStack, suppress
from multiprocessing import parent_process
from multiprocessing.context import get_spawning_popen
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._copying import WhetherPickled, _memory, rebuild_storage
from gotensor._interop import segments
from gotensor._interop.offers import Missed, Offer, Ticket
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
_PATIENCE_SECONDS = 0.5

# The handles that each process has been given as it starts, by their segments' keys.
_inherited: weakref.WeakKeyDictionary[Any, dict[bytes, object]] = weakref.WeakKeyDictionary()
# The segments that sending has made, and that no other process has been given yet.
_private: weakref.WeakSet[Segment] = weakref.WeakSet()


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


def _has_room() -> bool:
    # These are the lowest four that are free. Receiving a segment takes three, and keeps the last.
    with ExitStack() as stack:
        for _ in range(2):
            for probe in (probes := os.pipe()):
                stack.callback(os.close, probe)
        return not _is_in_reserve(max(probes))


def reduce_storage(storage: UntypedStorage) -> tuple[Any, ...]:
    """A function and its arguments that give another process the storage."""
    if not can_share(storage):
        copy = unshared(storage)
        if storage.is_cuda and storage.nbytes() > 0:
            return _receive_twin, (_TwinOffer(storage).ticket(), *copy)
        return copy
    segment = segment_of(storage)
    # A descriptor is fetched from its sender, and a child may be gone before its result is read.
    may_end_first = parent_process() is not None and get_spawning_popen() is None
    if may_end_first and not (segment and segment.was_asked_for):
        return _ChildOffer(storage, segment).reduced()
    return by_handle(storage, segment or _share_for_sending(storage))


def unshared(storage: UntypedStorage) -> tuple[Any, ...]:
    """How to pickle a copy of a storage that can't be shared."""
    if storage.is_cuda and segments.wants_gpu_sharing:
        raise NotImplementedError(
            "share_memory_() was called on a GPU's memory, which processes can't share: "
            "keep shared tensors on the CPU"
        )
    return storage.__reduce__()


def _share_for_sending(storage: UntypedStorage) -> Segment:
    segment = move_to_segment(storage)
    segment.was_asked_for = False
    return segment


def by_handle(storage: UntypedStorage, segment: Segment) -> tuple[Any, ...]:
    """Has the receiver fetch the descriptor from this process."""
    _private.discard(segment)
    return _receive, (_handle(segment), segment.key, storage.nbytes(), str(storage.device))


def _receive(handle: Any, key: bytes, nbytes: int, device: str) -> UntypedStorage:
    segment = by_key.get(key)
    try:
        segment = adopt(handle.detach(), key)
    except (ConnectionError, EOFError, FileNotFoundError) as error:
        if segment is None:
            raise _too_late() from error
    return segment.storage(nbytes, device)


def _too_late() -> RuntimeError:
    return RuntimeError(
        "the process that sent a shared tensor ended before it was received: "
        "keep that process alive until then, or send a clone()"
    )


class _ChildOffer(Offer):
    """A storage that a child sends. The receiver gets a copy only where no write can be missed.

    That spares a program two errors of PyTorch's: when the child has ended, and when a long list of
    results takes all descriptors.
    """

    # It is 0 after a wait in vain, so that a child which keeps what it sends waits only once.
    _patience = _PATIENCE_SECONDS

    def __init__(self, storage: UntypedStorage, segment: Segment | None) -> None:
        super().__init__()
        # Unlike the storage's object, this tensor is the offer's alone.
        self._memory = _C._storage_view(storage, _C.uint8)
        # Sending each row of a large tensor mustn't copy all of it each time.
        is_cheap = segment is None or storage.nbytes() < SMALL_BYTES
        if segment is None and _has_room():
            _private.add(_share_for_sending(storage))
        self._copy = self._content() if is_cheap else None

    def _content(self) -> bytes:
        host = self._memory.cpu()
        return bytes(_memory(host))

    def _segment(self) -> Segment | None:
        return segment_of(self._memory.untyped_storage())

    def _is_private(self) -> bool:
        return (segment := self._segment()) is None or segment in _private

    def reduced(self) -> tuple[Any, ...]:
        key = segment.key if (segment := self._segment()) else os.urandom(16)
        size, device = len(self._memory), str(self._memory.device)
        return _receive_from_child, (self.ticket(), key, size, device, self._copy)

    def answer(self, request: Any) -> tuple[bytes, int | None]:
        """The key and the descriptor. Where there is no room, the content, if that will do."""
        is_wanted_as_copy = not request or (self._segment() is None and not _has_room())
        if is_wanted_as_copy and self._is_abandoned():
            return self._content(), None
        segment = self._segment() or _share_for_sending(self._memory.untyped_storage())
        _private.discard(segment)
        return segment.key, segment.descriptor

    def _is_abandoned(self) -> bool:
        # The thread that sent a result may be just about to drop it.
        deadline = time.monotonic() + _ChildOffer._patience
        while self._is_private() and _C._storage_has_other_users(self._memory):
            if time.monotonic() >= deadline:
                _ChildOffer._patience = 0
                return False
            time.sleep(0.001)
        _ChildOffer._patience = _PATIENCE_SECONDS
        return self._is_private()

    def is_outdated(self) -> bool:
        return self._copy is not None and not (self._is_private() and self._copy == self._content())


def _receive_from_child(
    ticket: Ticket, key: bytes, nbytes: int, device: str, copy: bytes | None
) -> UntypedStorage:
    segment, has_room = by_key.get(key), _has_room()
    try:
        reply, descriptor = ticket.fetch(has_room)
    except Missed as missed:
        if segment is not None:
            return segment.storage(nbytes, device)
        if copy is None or not missed.is_harmless:
            raise _too_late() from missed.__cause__
        if not has_room:
            return rebuild_storage(copy, device)
        # Under the sender's key, so that the storage is one however often it was sent.
        reply, descriptor = key, _C._memory_file()
        with open(descriptor, "wb", closefd=False) as file:
            file.write(copy)
    if descriptor is None:
        return rebuild_storage(reply, device)
    return adopt(descriptor, reply).storage(nbytes, device)


class _TwinOffer(Offer):
    """The lock for a copy of a GPU's storage. While both live, neither can be written."""

    def __init__(self, storage: UntypedStorage) -> None:
        super().__init__()
        segments.allow_more_descriptors()
        self._lock = _C._storage_twin_lock(storage)
        weakref.finalize(self, os.close, self._lock).atexit = False

    def answer(self, request: Any) -> tuple[None, int]:
        return None, self._lock


def _receive_twin(ticket: Ticket, rebuild: Any, arguments: Any) -> UntypedStorage:
    storage: UntypedStorage = rebuild(*arguments)
    segments.allow_more_descriptors()
    with suppress(Missed):  # The original has gone with its process.
        if (lock := ticket.fetch()[1]) is not None:
            _C._storage_make_twin(storage, lock)
    return storage


def require_sendable(tensor: Tensor) -> None:
    if not tensor.is_leaf:
        raise RuntimeError(
            "gradients can't flow between processes, so a tensor with a grad_fn can't be sent: "
            "send its detach()"
        )


def _reduce_tensor(tensor: Tensor) -> Any:
    require_sendable(tensor)
    return tensor.__reduce_ex__(pickle.DEFAULT_PROTOCOL)


def init_reductions() -> None:
    """Teach multiprocessing's pickler to share tensors. Importing multiprocessing does that."""
    ForkingPickler.register(UntypedStorage, reduce_storage)
    ForkingPickler.register(Tensor, _reduce_tensor)
    ForkingPickler.register(WhetherPickled, lambda _: (bool, ()))


init_reductions()
os.register_at_fork(before=_private.clear)
