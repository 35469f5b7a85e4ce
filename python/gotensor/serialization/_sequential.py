"""The format before PyTorch 1.6: five pickles, then each storage's length and elements.

The pickles are a magic number, a version, facts about the machine, the object, and the storages'
keys in the order in which they follow.
"""

from __future__ import annotations

import io
import pickle
from typing import IO, Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor import legacy_types
from gotensor._tensor.storages import TypedStorage
from gotensor.serialization._records import Checkpoint, Unpickler, damaged, read_bytes, write_bytes

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
MAGICS = tuple(pickle.dumps(_MAGIC_NUMBER, protocol) for protocol in range(1, 6))
_VERSION = 1001
_MACHINE = {
    "protocol_version": _VERSION,
    "little_endian": True,
    "type_sizes": {"short": 2, "int": 4, "long": 4},
}
_ITEM_SIZES = {name: dtype.itemsize for dtype, name in legacy_types.STORAGE_NAMES.items()}
_ITEM_SIZES["UntypedStorage"] = 1


def write(file: IO[bytes], data: bytes, storages: dict[str, TypedStorage]) -> None:
    for header in (_MAGIC_NUMBER, _VERSION, _MACHINE):
        pickle.dump(header, file, 2)
    file.write(data)
    pickle.dump(list(storages), file, 2)
    for storage in storages.values():
        file.write(len(storage).to_bytes(8, "little"))
        write_bytes(file, storage)


class _Inert:
    """Takes the place of every class and function, and ignores what a pickle does to it."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __call__(self, *args: object) -> _Inert:
        return self

    __setstate__ = __setitem__ = append = extend = add = __call__


class _Bounded:
    """A file that is never asked for more than it holds, since it would allocate that first."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size, self.readline = file, size, file.readline

    def read(self, size: int) -> bytes:
        return self._file.read(min(size, self._size))


class _Survey(Unpickler):
    """Passes over a pickle without running it, and notes the class of each storage."""

    def __init__(self, file: _Bounded) -> None:
        super().__init__(file, encoding="latin1")
        self.classes: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        return type(name, (_Inert,), {})

    def get_extension(self, code: int) -> None:
        raise pickle.UnpicklingError("copyreg codes aren't supported")

    def persistent_load(self, reference: Any) -> Any:
        if reference[0] == "module":
            return reference[1]
        self.classes[reference[2]] = reference[1].__name__
        return _Inert()


def read(file: IO[bytes]) -> tuple[Checkpoint, int]:
    """The checkpoint, and where it ends in the file."""
    # Where a storage lies follows from the dtypes of those before it, which only the object's
    # pickle gives. So a first pass finds them, and the second builds tensors that are complete.
    position, end = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(position)
    pickles = _Bounded(file, end)
    try:
        _, version, _ = (_Survey(pickles).load() for _ in range(3))
        start, survey = file.tell(), _Survey(pickles)
        survey.load()
        stop = file.tell()
        classes = {key: survey.classes[key] for key in _Survey(pickles).load()}
    except OSError:
        raise
    except Exception as error:  # Unpickling nonsense can raise nearly anything.
        raise damaged(f"its pickles can't be read ({error!r})") from error
    if version != _VERSION:
        raise damaged(f"its version is {version!r}, not {_VERSION}")

    spans, position = {}, file.tell()
    for key, cls in classes.items():
        if cls not in _ITEM_SIZES:
            raise NotImplementedError(f"the checkpoint needs {cls}, which gotensor doesn't have")
        file.seek(position)
        size = int.from_bytes(file.read(8), "little") * _ITEM_SIZES[cls]
        spans[key] = position + 8, size
        position += 8 + size
        if position > end:
            raise damaged(f"storage {key} ends at byte {position}, and the file at {end}")

    def storage(key: str, dtype: _C.dtype, count: int) -> Tensor:
        offset, size = spans.get(key, (0, None))
        if size != count * dtype.itemsize:
            raise damaged(f"storage {key} doesn't have its {count} elements")
        file.seek(offset)
        return read_bytes(file, count * dtype.itemsize)

    file.seek(start)
    return Checkpoint(file.read(stop - start), storage), position
