"""Carries tasks and batches between a loader and one of its workers.

A message is one packet on a Unix socket, so it arrives whole or not at all. It holds a pickle, and
the descriptors of the shared memory that the pickle's tensors lie in.
"""

from __future__ import annotations

import errno
import functools
import io
import os
import pickle
import resource
import socket
import weakref
from array import array
from dataclasses import dataclass, field
from multiprocessing.reduction import ForkingPickler
from typing import Any

from gotensor import _C
from gotensor._interop import segments, sharing
from gotensor._tensor.storages import UntypedStorage

# A longer pickle travels in shared memory too, and the packet is then just this byte.
_LONGEST_PICKLE, _ELSEWHERE = 32 << 10, b"\0"
# The descriptors on their way count against `ulimit -n`, for all of a user's processes together.
_MOST_DESCRIPTORS = 16
# A program that keeps its batches must not run out of descriptors.
_MOST_SEGMENTS = 256


def _attached(index: int, key: bytes, nbytes: int, device: str) -> UntypedStorage:
    """The name in a pickle for a storage in the packet's descriptors. _Reader answers for it."""
    raise pickle.UnpicklingError("a loader's message can't be read without its descriptors")


@dataclass
class Packet:
    """A message that is ready to be sent."""

    data: bytes = _ELSEWHERE
    descriptors: list[int] = field(default_factory=list)
    # These keep the descriptors open.
    owners: list[object] = field(default_factory=list)

    def attach(self, storage: UntypedStorage) -> tuple[Any, ...]:
        if not segments.can_share(storage):
            return sharing.unshared(storage)
        count, segment = len(self.descriptors), segments.segment_of(storage)
        if count == _MOST_DESCRIPTORS and not segment and storage.nbytes() < sharing.SMALL_BYTES:
            return storage.__reduce__()
        segment = segment or segments.move_to_segment(storage)
        if count == _MOST_DESCRIPTORS:
            return sharing.by_handle(storage, segment)
        self.descriptors.append(segment.descriptor)
        self.owners.append(segment)
        return _attached, (count, segment.key, storage.nbytes(), str(storage.device))


def pack(message: object) -> Packet:
    packet, buffer = Packet(), io.BytesIO()
    pickler: Any = ForkingPickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table[UntypedStorage] = packet.attach
    pickler.dump(message)
    if buffer.tell() <= _LONGEST_PICKLE:
        packet.data = buffer.getvalue()
        return packet
    file = _MemoryFile()
    with open(file.descriptor, "wb", closefd=False) as stream:
        stream.write(buffer.getbuffer())
    packet.descriptors.append(file.descriptor)
    packet.owners.append(file)
    return packet


class _MemoryFile:
    def __init__(self) -> None:
        self.descriptor = _C._memory_file()
        weakref.finalize(self, os.close, self.descriptor)


def send(end: socket.socket, packet: Packet, *, wait: bool) -> None:
    """Raises BlockingIOError if there is no room and `wait` is false."""
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", packet.descriptors))]
    flags = socket.MSG_NOSIGNAL | (0 if wait else socket.MSG_DONTWAIT)
    try:
        end.sendmsg([packet.data], rights, flags)
    except OSError as error:
        if error.errno != errno.ETOOMANYREFS:
            raise
        segments.allow_more_descriptors()
        end.sendmsg([packet.data], rights, flags)


class _Reader(pickle.Unpickler):
    def __init__(self, data: bytes, descriptors: dict[int, int]) -> None:
        super().__init__(io.BytesIO(data))
        # The unpickler keeps what find_class gives, so a method would make a cycle with the batch.
        self._take = functools.partial(_take, descriptors)

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._take if found is _attached else found


def _take(
    descriptors: dict[int, int], index: int, key: bytes, nbytes: int, device: str
) -> UntypedStorage:
    is_new = key not in segments.by_key
    segment = segments.adopt(descriptors.pop(index), key)
    storage = segment.storage(nbytes, device)
    most_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if not is_new or len(segments.by_key) <= min(_MOST_SEGMENTS, most_files // 4):
        return storage
    segment.stop_sharing()
    return storage.clone() if nbytes < sharing.SMALL_BYTES else storage


class Closed(Exception):
    """The other end has been closed, or its process has died."""


def receive(end: socket.socket) -> Any:
    numbers = array("i")
    room = socket.CMSG_SPACE((_MOST_DESCRIPTORS + 1) * numbers.itemsize)
    try:
        data, rights, flags, _ = end.recvmsg(_LONGEST_PICKLE, room, socket.MSG_CMSG_CLOEXEC)
    except ConnectionResetError:
        raise Closed from None
    for _, _, part in rights:
        numbers.frombytes(part)
    descriptors = dict(enumerate(numbers))
    try:
        if not data:
            raise Closed
        if flags & socket.MSG_CTRUNC:
            raise RuntimeError("too many files are open to receive a batch: raise `ulimit -n`")
        if data == _ELSEWHERE:
            with open(descriptors.popitem()[1], "rb") as file:
                file.seek(0)
                data = file.read()
        return _Reader(data, descriptors).load()
    finally:
        for descriptor in descriptors.values():
            os.close(descriptor)
