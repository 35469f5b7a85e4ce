"""Storages in memory that processes share, and how multiprocessing sends them.

The memory is a file with no name, which travels as a descriptor. The kernel frees it with its last
user, however that ends. Importing this module teaches multiprocessing's pickler to send it.
"""

from __future__ import annotations

import mmap
import os
import resource
import weakref
from multiprocessing import parent_process
from multiprocessing.context import get_spawning_popen
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any

from gotensor import _C
from gotensor._fork import put_off_in_child
from gotensor.storage import UntypedStorage

_SPARE_DESCRIPTORS = 256


class _Segment(mmap.mmap):
    """A mapping of a whole shared file. It takes over the descriptor."""

    descriptor: int
    # It tells the file from every other, in all processes.
    key: bytes
    _inherited: weakref.WeakKeyDictionary[Any, object]

    def __new__(cls, descriptor: int, key: bytes) -> _Segment:
        try:
            _allow_descriptors_beyond(descriptor)
            segment = super().__new__(cls, descriptor, 0)
        except BaseException:
            os.close(descriptor)
            raise
        weakref.finalize(segment, os.close, descriptor).atexit = False
        segment.descriptor, segment.key = descriptor, key
        segment._inherited = weakref.WeakKeyDictionary()
        _by_key[key] = _by_address[segment.storage().data_ptr()] = segment
        return segment

    def storage(self) -> UntypedStorage:
        return UntypedStorage._over(self)

    def handle(self) -> object:
        """What a pickle holds in place of the descriptor."""
        if (starting := get_spawning_popen()) is None:
            return DupFd(self.descriptor)
        # A new process may inherit a descriptor only once.
        if starting not in self._inherited:
            self._inherited[starting] = DupFd(self.descriptor)
        return self._inherited[starting]


_by_address: weakref.WeakValueDictionary[int, _Segment] = weakref.WeakValueDictionary()
_by_key: weakref.WeakValueDictionary[bytes, _Segment] = weakref.WeakValueDictionary()
_wants_gpu_sharing = False


def _allow_descriptors_beyond(descriptor: int) -> None:
    """A model with its optimizer's state can need more than the usual soft limit of 1024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 2 * descriptor + _SPARE_DESCRIPTORS > soft:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def is_shared(storage: UntypedStorage) -> bool:
    return storage.is_cuda or storage.data_ptr() in _by_address


def share(storage: UntypedStorage) -> None:
    global _wants_gpu_sharing
    _wants_gpu_sharing |= storage.is_cuda
    if is_shared(storage) or storage.nbytes() == 0:
        return
    with open(_C._memory_file(), "rb") as file:
        # Reserving the pages makes a lack of memory an error here, and not a signal later.
        os.posix_fallocate(file.fileno(), 0, storage.nbytes())
        segment = _Segment(os.dup(file.fileno()), os.urandom(16))
    _C._storage_move(storage, segment.storage())


def _reduce(storage: UntypedStorage) -> tuple[Any, ...]:
    if storage.is_cuda:
        if _wants_gpu_sharing:
            raise NotImplementedError(
                "share_memory_() was called on a GPU's memory, which processes can't share: "
                "keep shared tensors on the CPU"
            )
        return storage.__reduce__()
    # A descriptor is fetched from its sender, and a worker may be gone before its result is read.
    if parent_process() is None or get_spawning_popen() is not None:
        share(storage)
    if (segment := _by_address.get(storage.data_ptr())) is None:
        return storage.__reduce__()
    return _receive, (segment.handle(), segment.key, storage.nbytes())


@put_off_in_child
def _receive(handle: Any, key: bytes, nbytes: int) -> UntypedStorage:
    segment = _by_key.get(key)
    try:
        descriptor = handle.detach()
    except (ConnectionError, EOFError, FileNotFoundError) as error:
        if segment is None:
            raise RuntimeError(
                "the process that sent a shared tensor ended before it was received: "
                "keep that process alive until then, or send a clone()"
            ) from error
    else:
        if segment is None:
            segment = _Segment(descriptor, key)
        elif descriptor != segment.descriptor:
            os.close(descriptor)
    whole = segment.storage()
    return whole if nbytes == len(segment) else whole[:nbytes]


ForkingPickler.register(UntypedStorage, _reduce)
