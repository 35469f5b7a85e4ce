"""Checkpoints in PyTorch's file formats."""

from __future__ import annotations

import os
import pickle
import warnings
from contextlib import nullcontext
from typing import IO, Any

from gotensor.serialization import _files, _pickling, _sequential, _unpickling, _zip
from gotensor.serialization._allowed import (
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
)
from gotensor.serialization._records import damaged
from gotensor.serialization._staging import open_own

__all__ = [
    "SourceChangeWarning",
    "add_safe_globals",
    "clear_safe_globals",
    "default_restore_location",
    "get_safe_globals",
    "load",
    "safe_globals",
    "save",
]

MAP_LOCATION = _unpickling.MapLocation
_File = str | os.PathLike[str] | IO[bytes]


class SourceChangeWarning(Warning):
    """Programs filter this warning. gotensor doesn't compare sources, so it never gives it."""


def save(
    obj: object,
    f: _File,
    pickle_module: Any = pickle,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write an object to a path or a binary file. Tensors that share memory will again.

    A path keeps its old content until the new one is complete.
    """
    if not isinstance(f, str | os.PathLike) and not hasattr(f, "write"):
        raise AttributeError(f"save(obj, f) takes a path or a file as f, got {type(f).__name__}")
    legacy = not _use_new_zipfile_serialization
    data, storages = _pickling.dumps(obj, pickle_module, pickle_protocol, legacy)
    write = _sequential.write if legacy else _zip.write
    if isinstance(f, str | os.PathLike):
        path = os.fsdecode(f)
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise RuntimeError(f"can't save to {path}: its folder doesn't exist")
        with _files.replacing(path) as file:
            write(file, data, storages)
    else:
        write(f, data, storages)
        f.flush()


def load(
    f: _File,
    map_location: _unpickling.MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read what `save` or PyTorch wrote, from a path or a binary file.

    `map_location` is a device, a dict from saved devices to others, or a function of a CPU storage
    and its saved device. Only tensors and plain data load, unless `weights_only` is False or a
    `pickle_module` is given, which lets the file run any code. With `mmap`, tensors are read from
    the disk as they are used. Other arguments, such as `encoding`, go to the unpickler.
    """
    weights_only = _as_forced(weights_only)
    if weights_only and pickle_module is not None:
        raise RuntimeError("a pickle_module may run code, so it can't go with weights_only=True")
    if not isinstance(f, str | os.PathLike):
        if not hasattr(f, "seek"):
            raise AttributeError(f"load takes a path or a seekable file, got {type(f).__name__}")
        if mmap:
            raise ValueError("mmap=True needs a path, not an open file")
    with (
        open(f, "rb", opener=open_own) if isinstance(f, str | os.PathLike) else nullcontext(f)
    ) as file:
        start, head, end = file.tell(), file.read(512), None
        file.seek(start)
        if not isinstance(head, bytes):
            raise TypeError('a checkpoint must be opened in binary mode, "rb"')
        if head.startswith(_zip.MAGIC):
            checkpoint = _zip.read(file, bool(mmap))
        elif head.startswith(_sequential.MAGICS):
            checkpoint, end = _sequential.read(file)
        else:
            raise _not_a_checkpoint(head)
        trusted = pickle_module is not None if weights_only is None else not weights_only
        result = _unpickling.loads(
            checkpoint, map_location, pickle_module, trusted, pickle_load_args
        )
        if end is not None:
            file.seek(end)
        return result


def _as_forced(weights_only: bool | None) -> bool | None:
    """`weights_only`, after PyTorch's two environment variables have had their say."""
    safe, trusting = "TORCH_FORCE_WEIGHTS_ONLY_LOAD", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"
    on = [v for v in (safe, trusting) if os.getenv(v, "").lower() in ("1", "y", "yes", "true")]
    if len(on) == 2:
        raise RuntimeError(f"{safe} and {trusting} contradict each other: unset one")
    if trusting in on and weights_only is None:
        warnings.warn(f"{trusting} is set, so the file that is loaded may run code", stacklevel=3)
        return False
    return True if safe in on else weights_only


def default_restore_location(storage: Any, location: str) -> Any:
    """Move a loaded storage to a device, as a `map_location` function may."""
    return storage if location == "cpu" else storage.to(device=location)


def _not_a_checkpoint(head: bytes) -> Exception:
    if not head:
        return EOFError("the checkpoint is empty")
    if any(magic.startswith(head) for magic in (_zip.MAGIC, *_sequential.MAGICS)):
        return damaged(f"it has only {len(head)} bytes")
    if head.startswith(b"version https://git-lfs"):
        what = "a Git LFS pointer: fetch the real file with `git lfs pull`"
    elif head.lstrip().startswith(b"<"):
        what = "a web page, as a failed download leaves"
    elif head.startswith(b"\x1f\x8b"):
        what = "compressed with gzip: unpack it first"
    elif head[8:10] == b'{"':
        what = "in the safetensors format: read it with that package"
    elif head[257:262] == b"ustar":
        what = "a tar archive: unpack it, or convert it with PyTorch if version 0.1 wrote it"
    elif head.startswith(pickle.PROTO):
        what = "damaged, or a plain pickle for pickle.load"
    else:
        what = f"damaged or of another kind: it starts with {head[:16]!r}"
    return pickle.UnpicklingError(f"the file is not a checkpoint. It is {what}")
