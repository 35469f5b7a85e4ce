"""Maps files into memory. Before Python 3.13, each `mmap.mmap` would keep a descriptor open."""

from __future__ import annotations

import mmap
import os
import weakref
from ctypes import CDLL, c_char, c_int, c_long, c_size_t, c_ssize_t, get_errno, memmove
from typing import IO, Any

_MAP_FAILED = -1
_MREMAP_MAYMOVE, _MREMAP_FIXED = 1, 2
_libc = CDLL(None, use_errno=True)
_libc.mmap.argtypes = (c_ssize_t, c_size_t, c_int, c_int, c_int, c_long)
_libc.mmap.restype = c_ssize_t
_libc.mremap.argtypes = (c_ssize_t, c_size_t, c_size_t, c_int, c_ssize_t)
_libc.mremap.restype = c_ssize_t
_libc.munmap.argtypes = (c_ssize_t, c_size_t)

# The memory of each result of map_file, and the file that it shows, by address.
_maps: dict[int, tuple[weakref.ref[Any], os.stat_result]] = {}


def map_pages(descriptor: int, nbytes: int, flags: int) -> int:
    """The address of a new, writable mapping of a file's first bytes."""
    return _checked(_libc.mmap(0, nbytes, mmap.PROT_READ | mmap.PROT_WRITE, flags, descriptor, 0))


def _checked(address: int) -> int:
    if address == _MAP_FAILED:
        code = get_errno()
        raise OSError(code, f"can't map the file: {os.strerror(code)}")
    return address


def unmap_pages(address: int, nbytes: int) -> None:
    _maps.pop(address, None)
    _libc.munmap(address, nbytes)


def map_file(file: IO[bytes], nbytes: int, *, shared: bool) -> memoryview:
    """A file's first bytes, mapped while the result lives. Only if `shared` do writes reach it."""
    try:
        address = map_pages(file.fileno(), nbytes, mmap.MAP_SHARED if shared else mmap.MAP_PRIVATE)
    except OSError as error:
        error.filename = file.name
        raise
    memory = (c_char * nbytes).from_address(address)
    # Exit handlers may still read it.
    weakref.finalize(memory, unmap_pages, address, nbytes).atexit = False
    _maps[address] = weakref.ref(memory), os.fstat(file.fileno())
    return memoryview(memory).cast("B")


def detach_maps(file: IO[bytes]) -> None:
    """Put a copy in the place of each mapping of a file, so that the file can be overwritten."""
    status = os.fstat(file.fileno())
    for address, (reference, mapped) in _maps.copy().items():
        if os.path.samestat(mapped, status) and (memory := reference()) is not None:
            nbytes = len(memory)
            copy = map_pages(-1, nbytes, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
            memmove(copy, address, min(nbytes, status.st_size))
            _checked(_libc.mremap(copy, nbytes, nbytes, _MREMAP_MAYMOVE | _MREMAP_FIXED, address))
            _maps.pop(address, None)
