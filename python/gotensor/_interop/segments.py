"""Memory that processes share, and the storages in it.

A segment is a file with no name, which travels as a descriptor. It takes no room in /dev/shm, and
the kernel frees it with its last user, however that ends.
"""

from __future__ import annotations

import mmap
import os
import resource
import weakref
from typing import TYPE_CHECKING

from gotensor import _C
from gotensor._interop.mapping import map_pages, unmap_pages

if TYPE_CHECKING:
    from gotensor._tensor.storages import UntypedStorage

_SPARE_DESCRIPTORS = 256


class Segment:
    """A mapping of a whole shared file. It takes over the descriptor."""

    def __init__(self, descriptor: int, key: bytes) -> None:
        self._close = weakref.finalize(self, os.close, descriptor)
        self._close.atexit = False
        if 2 * descriptor + _SPARE_DESCRIPTORS > resource.getrlimit(resource.RLIMIT_NOFILE)[0]:
            allow_more_descriptors()
        self.descriptor, self.nbytes = descriptor, os.fstat(descriptor).st_size
        self.address = map_pages(descriptor, self.nbytes, mmap.MAP_SHARED)
        # Exit handlers may still read it.
        weakref.finalize(self, unmap_pages, self.address, self.nbytes).atexit = False
        # It tells the file from every other, in all processes.
        self.key = key
        # Whether the program asked for the sharing, which sending a tensor also brings about.
        self.was_asked_for = True
        by_key[key] = _by_address[self.address] = self

    def storage(self, nbytes: int, device: str = "cpu") -> UntypedStorage:
        """The first bytes. Another device than the CPU needs --cuda-on-cpu."""
        memory = _C._from_owner(self.address, [nbytes], _C.uint8, None, None, self, False)
        if device == "cpu":
            return memory.untyped_storage()
        storage = _C.empty(nbytes, dtype=_C.uint8, device=device).untyped_storage()
        _C._storage_move(storage, memory.untyped_storage(), None)
        return storage

    def stop_sharing(self) -> None:
        """Keeps the memory but closes the descriptor, so that no process can be given it."""
        del by_key[self.key], _by_address[self.address]
        self._close()


# Whether the program has asked to share a real GPU's memory.
wants_gpu_sharing = False
by_key: weakref.WeakValueDictionary[bytes, Segment] = weakref.WeakValueDictionary()
_by_address: weakref.WeakValueDictionary[int, Segment] = weakref.WeakValueDictionary()


def allow_more_descriptors() -> None:
    """A model with its optimizer's state can need more than the usual soft limit of 1024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def can_share(storage: UntypedStorage) -> bool:
    return storage.nbytes() > 0 and _C._storage_on_host(storage)


def segment_of(storage: UntypedStorage) -> Segment | None:
    return _by_address.get(storage.data_ptr())


def is_shared(storage: UntypedStorage) -> bool:
    return storage.is_cuda or segment_of(storage) is not None


def share(storage: UntypedStorage) -> None:
    global wants_gpu_sharing
    if storage.device.type == "meta":
        raise RuntimeError("a tensor on the meta device has no memory to share")
    if can_share(storage):
        (segment_of(storage) or move_to_segment(storage)).was_asked_for = True
    elif storage.nbytes() > 0:
        wants_gpu_sharing = True


def move_to_segment(storage: UntypedStorage) -> Segment:
    """Gives a storage, with all of its views, a segment of its own."""
    nbytes, descriptor = storage.nbytes(), _C._memory_file()
    try:
        os.ftruncate(descriptor, nbytes)
    except BaseException:
        os.close(descriptor)
        raise
    segment = Segment(descriptor, os.urandom(16))
    _C._storage_move(storage, segment.storage(nbytes), descriptor)
    return segment


def adopt(descriptor: int, key: bytes) -> Segment:
    """The segment of a descriptor that has been received, which this takes over."""
    if (segment := by_key.get(key)) is None:
        return Segment(descriptor, key)
    if descriptor != segment.descriptor:
        os.close(descriptor)
    return segment
