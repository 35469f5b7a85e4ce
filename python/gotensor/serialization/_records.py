"""What the two file formats share: a pickle, and each storage's bytes under a key."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from typing import IO, Any, ClassVar, NamedTuple

from gotensor import _C
from gotensor._C import Tensor
from gotensor._copying import _memory
from gotensor.storage import TypedStorage

_CHUNK = 1 << 24


class Checkpoint(NamedTuple):
    pickle: bytes
    # Gives the bytes of a storage, on the CPU, for its key, dtype and number of elements.
    read: Callable[[str, _C.dtype, int], Tensor]


def damaged(cause: object) -> RuntimeError:
    return RuntimeError(f"the checkpoint is cut short or damaged: {cause}")


class Unpickler(pickle._Unpickler):
    """Reads the bytes that a pickle claims before it allocates for them."""

    def _bytearray(self: Any) -> None:
        size = int.from_bytes(self.read(8), "little")
        if len(data := self.read(min(size, sys.maxsize))) < size:
            raise damaged(f"a bytearray ends after {len(data)} of its {size} bytes")
        self.append(bytearray(data))

    dispatch: ClassVar[Any] = pickle._Unpickler.dispatch | {pickle.BYTEARRAY8[0]: _bytearray}


def text(field: str | bytes) -> str:
    """A field of the format, which encoding="bytes" leaves undecoded in Python 2's files."""
    return field.decode("ascii") if isinstance(field, bytes) else field


def read_bytes(file: IO[bytes], size: int) -> Tensor:
    """The next bytes of a file. The caller has checked that it is long enough."""
    data, done = _C.empty(size, dtype=_C.uint8, device="cpu"), 0
    while done < size:
        if not (chunk := file.read(min(_CHUNK, size - done))):
            raise damaged(f"a storage ends after {done} of its {size} bytes")
        _memory(data)[done : done + len(chunk)] = chunk
        done += len(chunk)
    return data


def write_bytes(file: IO[bytes], storage: TypedStorage) -> None:
    data = storage.untyped()._elements()[: len(storage) * storage.element_size()]
    for start in range(0, len(data), _CHUNK):
        chunk = data[start : start + _CHUNK].cpu()
        file.write(bytes(_memory(chunk)))
