"""The format since PyTorch 1.6: a zip archive of one folder, with data.pkl and data/KEY."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._interop.mapping import map_file
from gotensor._tensor.storages import TypedStorage
from gotensor.serialization._records import Checkpoint, damaged, read_bytes, write_bytes

MAGIC = b"PK\x03\x04"
_ALIGNMENT = 64
# A member's local header ends with the lengths of its name and of its extra fields.
_LOCAL_HEADER = struct.Struct("<26xHH")
_PADDING_FIELD = struct.Struct("<2sH")
_ZIP64_FIELD_SIZE = 20
_MOST_DEFLATION = 1032


class _Forward:
    """Hides a file's `seek` from zipfile, as going back fails in gzip and in append mode."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.position, self.flush = file, 0, file.flush

    def write(self, data: bytes) -> int:
        self._file.write(data)
        self.position += len(data)
        return len(data)


def write(file: IO[bytes], pickle: bytes, storages: dict[str, TypedStorage]) -> None:
    stream: Any = _Forward(file)
    with zipfile.ZipFile(stream, "w") as archive:

        def member(name: str, size: int) -> IO[bytes]:
            # Padding aligns the content, so that it can be mapped.
            info, large = zipfile.ZipInfo(f"archive/{name}"), size >= 1 << 30
            header = _LOCAL_HEADER.size + len(info.filename) + _PADDING_FIELD.size
            padding = -(stream.position + header + large * _ZIP64_FIELD_SIZE) % _ALIGNMENT
            info.extra = _PADDING_FIELD.pack(b"FB", padding) + bytes(padding)
            return archive.open(info, "w", force_zip64=large)

        for name, content in {
            "data.pkl": pickle,
            "byteorder": b"little",
            "version": b"3\n",
        }.items():
            with member(name, len(content)) as out:
                out.write(content)
        for key, storage in storages.items():
            with member(f"data/{key}", storage.nbytes()) as out:
                write_bytes(out, storage)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise damaged(f"its zip archive can't be read ({error})") from error


class _Archive:
    def __init__(self, file: IO[bytes], mapped: bool) -> None:
        self._file, self._start = file, file.tell()
        self._end = file.seek(0, io.SEEK_END)
        with _reporting_damage():
            self._zip = zipfile.ZipFile(file)
        places = [info.header_offset for info in self._zip.infolist()]
        if min(places, default=None) != self._start:
            raise damaged("its index is of another archive, as when two are saved to one file")
        pickles = [name for name in self._zip.namelist() if name.partition("/")[2] == "data.pkl"]
        if len(pickles) != 1:
            raise RuntimeError("the zip archive has no data.pkl: it is damaged, or no checkpoint")
        self._folder = pickles[0].removesuffix("data.pkl")
        if self.has("constants.pkl"):
            raise NotImplementedError("the file is a TorchScript program: save its state_dict")
        if self.has("byteorder") and self.content("byteorder") != b"little":
            raise NotImplementedError("the checkpoint is from a big-endian machine")
        self._map = map_file(file, self._end, shared=False) if mapped else None

    def has(self, name: str) -> bool:
        return self._folder + name in self._zip.NameToInfo

    def _info(self, name: str) -> zipfile.ZipInfo:
        if not self.has(name):
            raise damaged(f"it has no {name}")
        info = self._zip.getinfo(self._folder + name)
        growth = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: _MOST_DEFLATION}
        if info.flag_bits & 1 or info.compress_type not in growth:
            raise damaged(f"{name} is encrypted, or compressed in an unknown way")
        rest = self._end - info.header_offset
        if info.compress_size > rest or info.file_size > rest * growth[info.compress_type]:
            raise damaged(f"{name} is longer than the file")
        if info.CRC == 0:
            # PyTorch can be told to leave checksums out, and zipfile checks none that is None.
            info.CRC = None  # type: ignore[assignment]
        return info

    def content(self, name: str) -> bytes:
        with _reporting_damage():
            return self._zip.read(self._info(name))

    def storage(self, key: str, dtype: _C.dtype, count: int) -> Tensor:
        info, size = self._info(f"data/{key}"), count * dtype.itemsize
        if info.file_size != size:
            raise damaged(f"storage {key} should have {size} bytes, but has {info.file_size}")
        with _reporting_damage(), self._zip.open(info) as member:
            if self._map is not None and size and info.compress_type == zipfile.ZIP_STORED:
                lengths = _LOCAL_HEADER.unpack_from(self._map, info.header_offset)
                start = info.header_offset + _LOCAL_HEADER.size + sum(lengths)
                if start % dtype.itemsize == 0:
                    import numpy as np

                    return _C.from_numpy(np.frombuffer(self._map, np.uint8, size, start))
            return read_bytes(member, size)


def read(file: IO[bytes], mapped: bool) -> Checkpoint:
    archive = _Archive(file, mapped)
    return Checkpoint(archive.content("data.pkl"), archive.storage)
