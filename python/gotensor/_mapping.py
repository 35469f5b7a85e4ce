"""Maps files into memory. Before Python 3.13, each `mmap.mmap` would keep a descriptor open."""

from __future__ import annotations

import mmap
import os
import weakref
from ctypes import CDLL, c_char, c_int, c_long, c_size_t, c_ssize_t, get_errno
from typing import IO

_MAP_FAILED = -1
_libc = CDLL(None, use_errno=True)
_libc.mmap.argtypes = (c_ssize_t, c_size_t, c_int, c_int, c_int, c_long)
_libc.mmap.restype = c_ssize_t
_libc.munmap.argtypes = (c_ssize_t, c_size_t)


def map_pages(descriptor: int, nbytes: int, flags: int) -> int:
    """The address of a new, writable mapping of a file's first bytes."""
    address: int = _libc.mmap(0, nbytes, mmap.PROT_READ | mmap.PROT_WRITE, flags, descriptor, 0)
    if address == _MAP_FAILED:
        code = get_errno()
        raise OSError(code, f"can't map the file: {os.strerror(code)}")
    return address


def unmap_pages(address: int, nbytes: int) -> None:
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
    return memoryview(memory).cast("B")
