"""Gives a path new content, so that it holds either all of the old or all of the new."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO

from gotensor.serialization import _staging
from gotensor.serialization._overwriting import overwrite
from gotensor.serialization._staging import Staged


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A file to write, whose content reaches the path only once it is complete and on the disk."""
    exists = os.path.exists(path)
    if path.endswith(os.sep) or (exists and not os.path.isfile(path)):
        with open(path, "wb") as file:  # A device or a pipe has no content to protect.
            yield file
        return
    if exists and not _is_writable(path):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    # /dev/fd/N can lead to a file that has no name, and so no folder.
    if exists and not (os.path.exists(target) and _is_writable(folder)):
        with tempfile.TemporaryFile() as file, _opened(path) as old:
            yield file
            file.flush()
            overwrite(old, file)
        return
    _staging.remove_abandoned(folder)
    with closing(Staged(folder)) as new:
        alike = not exists or _copy_owner_and_mode(target, new.file)
        yield new.file
        new.file.flush()
        os.fsync(new.file.fileno())
        if not (exists and os.path.exists(target)):
            new.publish(target)
        elif not alike or _has_other_users(target) or not _try_to_publish(new, target):
            _overwrite_behind(new, target)


def _is_writable(path: str) -> bool:
    return os.access(path, os.W_OK, effective_ids=True)


def _opened(path: str) -> IO[bytes]:
    return os.fdopen(_staging.open_own(path, os.O_WRONLY), "wb")


def _copy_owner_and_mode(target: str, file: IO[bytes]) -> bool:
    """Returns whether that was allowed."""
    try:
        old, new = os.stat(target), os.fstat(file.fileno())
        shutil.copystat(target, f"/proc/self/fd/{file.fileno()}")
        os.utime(file.fileno())
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.fchown(file.fileno(), old.st_uid, old.st_gid)
    except OSError:
        return False
    return True


def _try_to_publish(new: Staged, target: str) -> bool:
    """Returns False for a file that can be written but not replaced, such as a mounted one."""
    try:
        new.publish(target)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EPERM):
            raise
        return False
    return True


def _has_other_users(target: str) -> bool:
    """Whether a handle or a hard link would keep the old content if the name went to a new file."""
    old = os.stat(target)
    # An empty file was made to be filled, by a process that may hold it open.
    if old.st_size == 0 or old.st_nlink > 1:
        return True
    return _holds_open("self", old) or _holds_open(str(os.getppid()), old)


def _holds_open(process: str, file: os.stat_result) -> bool:
    with suppress(OSError):  # Another user's process can't be looked into.
        for number in os.listdir(f"/proc/{process}/fd"):
            with suppress(OSError):
                if os.path.samestat(os.stat(f"/proc/{process}/fd/{number}"), file):
                    with open(f"/proc/{process}/fdinfo/{number}") as info:
                        flags = next(line for line in info if line.startswith("flags:"))
                    if not int(flags.split()[1], 8) & _staging.OWN_FLAG:
                        return True
    return False


def _overwrite_behind(new: Staged, target: str) -> None:
    """Copy the new file into the old one. Meanwhile the new one has the name, in case of a kill."""
    with _opened(target) as old, ExitStack() as stack:
        aside = None
        if _may_rename(old, new.folder):
            with suppress(OSError):  # Not every file system has hard links.
                aside = stack.enter_context(_staging.hidden_link(old, new.folder))
        if aside:
            new.publish(target)
        overwrite(old, new.file, lambda: os.replace(aside, target) if aside else None)


def _may_rename(file: IO[bytes], folder: str) -> bool:
    """In a folder such as /tmp, a name for another user's file could be made but never removed."""
    place = os.stat(folder)
    owners = 0, place.st_uid, os.fstat(file.fileno()).st_uid
    return not place.st_mode & stat.S_ISVTX or os.geteuid() in owners
