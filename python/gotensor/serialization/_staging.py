"""Files that are being written, and the hidden names that they pass through.

A hidden name is locked while it is in use. So one that isn't locked was left by a killed process,
and the next save in that folder removes it.
"""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import IO

# Marks the descriptors that are gotensor's and not the program's. It does nothing to a plain file.
OWN_FLAG = os.O_ASYNC
# Names are numbered, since listing a large folder at each save would be slow. Saves that ran at
# the same time leave gaps, so a search goes this far past the last name that it finds.
_LONGEST_GAP = 16


def open_own(path: str | os.PathLike[str], flags: int) -> int:
    """An `opener` for `open`, whose descriptor `save` doesn't take for one of the program's."""
    return os.open(path, flags | OWN_FLAG | os.O_CLOEXEC, 0o666)


def is_name_of(name: str, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.lstat(name), os.fstat(descriptor))
    except OSError:
        return False


def _hidden_names(folder: str) -> Iterator[str]:
    return (os.path.join(folder, f".gotensor-{number}.partial") for number in count())


def remove_abandoned(folder: str) -> None:
    gap = 0
    for name in _hidden_names(folder):
        if not os.path.lexists(name):
            if (gap := gap + 1) == _LONGEST_GAP:
                return
            continue
        gap = 0
        flags = os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(OSError), open(open_own(name, flags), "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove(name, file)


def _remove(name: str, file: IO[bytes]) -> None:
    if is_name_of(name, file.fileno()):
        os.remove(name)


def _lock(file: IO[bytes]) -> bool:
    """Returns False if another holds the lock. Where there are no locks, nobody removes a name."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _link(file: IO[bytes], name: str) -> None:
    # Only with a folder's descriptor does Python follow the link. An absolute path ignores it.
    os.link(f"/proc/self/fd/{file.fileno()}", name, src_dir_fd=file.fileno())


@contextmanager
def hidden_link(file: IO[bytes], folder: str) -> Iterator[str]:
    """A new hidden name for an open file. It is removed at the end, unless it has been renamed."""
    _lock(file)
    for name in _hidden_names(folder):
        with suppress(FileExistsError):
            _link(file, name)
            break
    try:
        yield name
    finally:
        _remove(name, file)
        with suppress(OSError):  # A child that was forked meanwhile would keep the lock.
            fcntl.flock(file, fcntl.LOCK_UN)


class Staged:
    """A new file in a folder, with no name if the file system allows that, else a hidden one."""

    def __init__(self, folder: str) -> None:
        self.folder, self._name = folder, ""
        try:
            self.file: IO[bytes] = os.fdopen(open_own(folder, os.O_TMPFILE | os.O_RDWR), "r+b")
        except (FileNotFoundError, NotADirectoryError):
            raise
        except OSError:  # File systems refuse O_TMPFILE with several errors.
            self._create_named()

    def _create_named(self) -> None:
        for name in _hidden_names(self.folder):
            self._name = name
            with suppress(FileExistsError):
                flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
                self.file = os.fdopen(open_own(self._name, flags), "r+b")
                # Before it was locked, another save could take it for an abandoned one.
                if _lock(self.file) and is_name_of(self._name, self.file.fileno()):
                    return
                self.file.close()

    def publish(self, target: str) -> None:
        """Give the file a name in its folder, at once, in place of any file that has it."""
        if self._name:
            os.replace(self._name, target)
            return
        try:
            _link(self.file, target)
        except FileExistsError:
            with hidden_link(self.file, self.folder) as name:
                os.replace(name, target)

    def close(self) -> None:
        with self.file:
            _remove(self._name, self.file)
