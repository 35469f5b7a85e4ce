"""What the two file formats share: a pickle, and each storage's bytes under a key."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from functools import cached_property
from operator import methodcaller
from typing import IO, Any, ClassVar, NamedTuple

from gotensor import _C
from gotensor._C import Tensor
from gotensor._copying import _memory
from gotensor._tensor.storages import TypedStorage

_CHUNK = 1 << 24
_TUPLE_OPCODES = pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3
_DEEPEST_TUPLE = 10_000


class Checkpoint(NamedTuple):
    pickle: bytes
    # Gives the bytes of a storage, on the CPU, for its key, dtype and number of elements.
    read: Callable[[str, _C.dtype, int], Tensor]


def damaged(cause: object) -> RuntimeError:
    return RuntimeError(f"the checkpoint is cut short or damaged: {cause}")


class Unpickler(pickle._Unpickler):
    """Refuses what would exhaust the heap or the stack before the pickle is seen to be wrong."""

    def _bytearray(self: Any) -> None:
        """Read the bytes that are claimed before allocating for them."""
        size = int.from_bytes(self.read(8), "little")
        if len(data := self.read(min(size, sys.maxsize))) < size:
            raise damaged(f"a bytearray ends after {len(data)} of its {size} bytes")
        self.append(bytearray(data))

    def _tuple(self: Any, opcode: bytes) -> None:
        """Refuse tuples so deep that hashing one would overflow CPython's stack."""
        pickle._Unpickler.dispatch[opcode[0]](self)
        made = self.stack[-1]
        # An entry holds its tuple, so that no other gets its id.
        inner = [self._depths.get(id(item), (1,))[0] for item in made if isinstance(item, tuple)]
        if inner:
            if max(inner) >= _DEEPEST_TUPLE:
                raise damaged(f"it nests tuples more than {_DEEPEST_TUPLE} deep")
            self._depths[id(made)] = max(inner) + 1, made

    @cached_property
    def _depths(self) -> dict[int, tuple[int, tuple[Any, ...]]]:
        return {}

    dispatch: ClassVar[Any] = (
        pickle._Unpickler.dispatch
        | {pickle.BYTEARRAY8[0]: _bytearray}
        | {opcode[0]: methodcaller("_tuple", opcode) for opcode in _TUPLE_OPCODES}
    )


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
