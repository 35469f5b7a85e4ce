"""Replaces a file all at once."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A file to write, which takes the path's place only once it is complete and on the disk."""
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):  # A device or a pipe must stay what it is.
        with open(path, "wb") as file:
            yield file
        return
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    if not os.path.isdir(folder) or path.endswith(os.sep):
        raise RuntimeError(f"can't save to {path}: its folder doesn't exist")
    partial = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if exists:
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except BaseException:
        with suppress(OSError):
            os.remove(partial)
        raise
