"""Copies a complete new file into an old one, for the sake of the old one's handles and links.

No system call does that atomically. So a process of its own makes the copy, and finishes it even if
the program is killed meanwhile.
"""

from __future__ import annotations

import errno
import os
import shutil
import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from gotensor._interop.mapping import detach_maps

# Its output is the old file. Unless it is told to copy, it gives back any room that was reserved.
_COPIER = """
trap '' HUP INT TERM
if read order; then
    if cat "/dev/fd/$1" && truncate -s "$2" /dev/fd/1; then echo copied >&0; else echo >&0; fi
else
    truncate -s "$3" /dev/fd/1
fi
"""


def overwrite(
    old: IO[bytes], new: IO[bytes], when_whole: Callable[[], None] = lambda: None
) -> None:
    """`when_whole` is called at the end, unless the old file may be left with a mixture."""
    copier, is_whole = _Copier(old, new), True
    try:
        _reserve(old, new)
        detach_maps(old)
        is_whole = False
        if not copier.copy():
            # The system has no shell or no room for one. Any other failure recurs here, and raises.
            new.seek(0)
            old.seek(0)
            shutil.copyfileobj(new, old, 1 << 22)
            old.truncate()
        os.fsync(old.fileno())
        is_whole = True
    finally:
        # After Ctrl-C, this waits for the copy.
        if copier.end() or is_whole:
            when_whole()


class _Copier:
    def __init__(self, old: IO[bytes], new: IO[bytes]) -> None:
        arguments = map(str, (new.fileno(), _size(new), _size(old)))
        self._process = None
        self._near, far = socket.socketpair()
        self._near.setblocking(True)
        with far, suppress(OSError):
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _COPIER, "gotensor-save", *arguments],
                stdin=far.fileno(),
                stdout=old,
                stderr=subprocess.DEVNULL,
                pass_fds=[new.fileno()],
                env={"PATH": os.defpath},
                start_new_session=True,
            )

    def copy(self) -> bool:
        """Returns whether that succeeded."""
        with suppress(ConnectionError):
            self._near.send(b"\n", socket.MSG_NOSIGNAL)
            return self._near.recv(8) == b"copied\n"
        return False

    def end(self) -> bool:
        """Returns whether it has finished a copy that nobody waited for."""
        with self._near:
            self._near.shutdown(socket.SHUT_WR)
            if self._process is not None:
                self._process.wait()
            with suppress(OSError):
                return self._near.recv(8, socket.MSG_DONTWAIT) == b"copied\n"
        return False


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _reserve(old: IO[bytes], new: IO[bytes]) -> None:
    """Find that the disk is full while the old content is still whole."""
    size = _size(old)
    if _size(new) > size:
        try:
            os.posix_fallocate(old.fileno(), size, _size(new) - size)
        except OSError as error:
            old.truncate(size)
            if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                raise
