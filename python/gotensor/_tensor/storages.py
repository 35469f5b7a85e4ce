"""The storage classes: untyped, typed, and a legacy one for each dtype and device."""

from __future__ import annotations

import builtins
import os
import weakref
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from operator import index as as_index
from typing import Any, ClassVar, Self

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor import legacy_types

__all__ = ["TypedStorage", "UntypedStorage"]

_Place = _C.device | str | int | None


def _cast_to(dtype: _C.dtype) -> Callable[[_Storage], TypedStorage]:
    def cast(self: _Storage) -> TypedStorage:
        """A copy with each element converted."""
        return TypedStorage._of(self._elements().to(dtype, copy=True))

    return cast


class _Storage(_C._StorageBase):
    """What both kinds of storage do, through a vector of their elements."""

    is_sparse = False

    @classmethod
    def _of(cls, tensor: Tensor) -> Self:
        raise NotImplementedError

    def _elements(self) -> Tensor:
        raise NotImplementedError

    @property
    def device(self) -> _C.device:
        return self._elements().device

    @property
    def is_cuda(self) -> builtins.bool:
        return self._elements().is_cuda

    def __len__(self) -> builtins.int:
        return len(self._elements())

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            raise RuntimeError("only an UntypedStorage can be sliced")
        return self._elements()[as_index(key)].cpu().item()

    def __setitem__(self, key: Any, value: Any) -> None:
        self._elements()[key if isinstance(key, slice) else as_index(key)] = value

    def __repr__(self) -> str:
        dtype = f"dtype={self.dtype}, " if isinstance(self, TypedStorage) else ""
        title = f"{legacy_types.typename(self)}({dtype}device={self.device})"
        values = "..." if self.device.type == "meta" else " " + "\n ".join(map(str, self))
        return values + f"\n[{title} of size {len(self)}]"

    def __copy__(self) -> Self:
        return self.clone()

    def __sizeof__(self) -> builtins.int:
        return super().__sizeof__() + self.nbytes()

    def size(self) -> builtins.int:
        """The number of elements."""
        return len(self)

    def nbytes(self) -> builtins.int:
        """The number of bytes."""
        return len(_C._storage_view(self, _C.uint8))

    def element_size(self) -> builtins.int:
        """The bytes that one element takes."""
        return self._elements().element_size()

    def data_ptr(self) -> builtins.int:
        """The address of the first byte, or 0 if there is none."""
        return _C._storage_view(self, _C.uint8).data_ptr()

    def get_device(self) -> builtins.int:
        """The index of the storage's GPU, or -1 on the CPU."""
        return self._elements().get_device()

    def is_pinned(self, device: _Place = None) -> builtins.bool:
        """Whether the memory is page-locked."""
        return self._elements().is_pinned()

    def is_shared(self) -> builtins.bool:
        """Whether the memory is shared between processes. A GPU's always counts as that."""
        from gotensor._interop.segments import is_shared

        return is_shared(self.untyped())

    def share_memory_(self) -> Self:
        """Move to memory that the processes which the storage is sent to also use."""
        from gotensor._interop.segments import share

        share(self.untyped())
        return self

    def resizable(self) -> builtins.bool:
        """Whether the memory may move, which it may not once NumPy shares it."""
        return _C._storage_resizable(self)

    def resize_(self, size: builtins.int) -> Self:
        """Change the number of elements, keeping those that fit."""
        _C._storage_resize(self, size * self.element_size())
        return self

    def tolist(self) -> Any:
        """The elements as a list of Python numbers."""
        return self._elements().tolist()

    def fill_(self, value: Any) -> Self:
        """Set every element."""
        self._elements().fill_(value)
        return self

    def copy_(self, source: _Storage, non_blocking: builtins.bool | None = None) -> Self:
        """Overwrite the bytes with those of a storage of the same size."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"can't copy {source.nbytes()} bytes into {self.nbytes()}")
        self.untyped()._elements().copy_(source.untyped()._elements(), bool(non_blocking))
        return self

    def untyped(self) -> UntypedStorage:
        """The same memory as bytes."""
        return UntypedStorage._of(self._elements())

    def _changed(self, change: Callable[[Tensor], Tensor]) -> Self:
        elements = self._elements()
        changed = change(elements)
        return self if changed is elements else self._of(changed)

    def clone(self) -> Self:
        """A copy."""
        return self._changed(Tensor.clone)

    def cpu(self) -> Self:
        """The storage on the CPU."""
        return self._changed(Tensor.cpu)

    def cuda(self, device: _Place = None, non_blocking: builtins.bool = False) -> Self:
        """The storage on a GPU, by default the current one."""
        return self._changed(lambda elements: elements.cuda(device, non_blocking))

    def to(self, *, device: _Place, non_blocking: builtins.bool = False) -> Self:
        """The storage on a device."""
        return self._changed(lambda elements: elements.to(device, non_blocking=non_blocking))

    def pin_memory(self, device: _Place = None) -> Self:
        """The storage in page-locked memory."""
        return self._changed(Tensor.pin_memory)

    bool, byte, char = _cast_to(_C.bool), _cast_to(_C.uint8), _cast_to(_C.int8)
    short, int, long = _cast_to(_C.int16), _cast_to(_C.int32), _cast_to(_C.int64)
    half, bfloat16 = _cast_to(_C.float16), _cast_to(_C.bfloat16)
    float, double = _cast_to(_C.float32), _cast_to(_C.float64)
    complex_float, complex_double = _cast_to(_C.complex64), _cast_to(_C.complex128)

    def type(self, dtype: Any = None, non_blocking: builtins.bool = False) -> Any:
        """The name of the storage's class; or, given a legacy class or its name, a conversion."""
        own = self._legacy_class() if isinstance(self, TypedStorage) else type(self)
        if dtype is None:
            return legacy_types.typename(own)
        wanted = legacy_types.resolve(dtype) if isinstance(dtype, str) else dtype
        if not isinstance(wanted, LegacyStorageMeta):
            raise TypeError(f"expected a class such as FloatStorage, or its name, got {dtype!r}")
        if wanted is own:
            return self
        return _cast_to(wanted.dtype)(self).to(device=wanted._device, non_blocking=non_blocking)


def _allocate(args: tuple[Any, ...], dtype: _C.dtype, device: _Place) -> Tensor:
    """Read a constructor's positional arguments: none, a size, or a sequence of elements."""
    if len(args) > 1:
        raise RuntimeError(f"a storage takes a size or a sequence, got {len(args)} arguments")
    content: Any = args[0] if args else 0
    device = "cpu" if device is None else device
    if isinstance(content, bytes):
        content = list(content)
    if isinstance(content, Sequence):
        return _C.tensor(content, dtype=dtype, device=device)
    if isinstance(content, Tensor) or getattr(content, "ndim", 0) > 0:
        raise TypeError(f"a storage takes a size or a sequence, got {type(content).__name__}")
    return _C.empty(as_index(content), dtype=dtype, device=device)


class UntypedStorage(_Storage):
    """Bytes on one device: `UntypedStorage()`, `(size)` or `(sequence)`, with a `device=`."""

    # Each storage has one object, by which pickle and deepcopy tell that tensors share it.
    _live: ClassVar[MutableMapping[int, Any]] = weakref.WeakValueDictionary()

    def __new__(cls, *args: Any, device: _Place = None) -> Self:
        return cls._of(_allocate(args, _C.uint8, device))

    @classmethod
    def _of(cls, tensor: Tensor) -> Self:
        storage = _C._storage_of(cls, tensor, None)
        return cls._live.setdefault(_C._storage_identity(storage), storage)

    def _elements(self) -> Tensor:
        return _C._storage_view(self, _C.uint8)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, slice):
            return super().__getitem__(key)
        if key.step not in (None, 1):
            raise RuntimeError(f"a storage's slice must have a step of 1, got {key.step}")
        return self._of(_C._storage_part(self._elements()[key]))

    def __reduce__(self) -> tuple[Any, ...]:
        from gotensor._copying import reduce_storage

        return reduce_storage(self)

    def __deepcopy__(self, memo: object) -> Self:
        return self.clone()

    def new(self) -> Self:
        """An empty storage on the same device."""
        return type(self)(device=self.device)

    @classmethod
    def _new_shared(cls, size: int, *, device: _Place = "cpu") -> Self:
        """Programs' collate functions stack into such a storage."""
        return cls(size, device=device).share_memory_()

    @staticmethod
    def from_file(
        filename: str | os.PathLike[str], shared: builtins.bool = False, nbytes: int = 0
    ) -> UntypedStorage:
        """A file's first bytes, mapped. Only if `shared` do writes reach it, and may it grow."""
        from gotensor._interop.mapping import map_file

        if nbytes < 0:
            raise RuntimeError(f"nbytes can't be negative, got {nbytes}")
        with open(filename, "a+b" if shared else "rb") as file:
            if (held := os.fstat(file.fileno()).st_size) < nbytes:
                if not shared:
                    raise RuntimeError(f"{filename} has {held} bytes, fewer than {nbytes}")
                file.truncate(nbytes)
            if nbytes == 0:
                return UntypedStorage()
            return UntypedStorage._over(map_file(file, nbytes, shared=shared))

    @staticmethod
    def _over(buffer: Any) -> UntypedStorage:
        """A storage that shares a writable buffer's memory."""
        from ctypes import addressof, c_char

        first = c_char.from_buffer(buffer)
        whole = _C._from_owner(addressof(first), [len(buffer)], _C.uint8, None, None, first, False)
        return UntypedStorage._of(whole)

    @staticmethod
    def from_buffer(
        buffer: Any,
        byte_order: str = "native",
        count: int = -1,
        offset: int = 0,
        *,
        dtype: _C.dtype,
    ) -> UntypedStorage:
        """A copy of `count` elements, by default all, from `offset` bytes into a buffer."""
        from gotensor._copying import rebuild_storage

        if byte_order not in ("native", "little", "big"):
            raise ValueError(f"byte_order must be 'native', 'little' or 'big', got {byte_order!r}")
        whole, size = memoryview(buffer).cast("B"), dtype.itemsize
        end = len(whole) if count < 0 else offset + count * size
        if not 0 <= offset <= end <= len(whole) or (end - offset) % size:
            raise ValueError(f"bytes {offset} to {end} of {len(whole)} are not elements of {dtype}")
        storage = rebuild_storage(whole[offset:end], "cpu")
        if byte_order == "big":
            # Each part of a complex number is swapped by itself.
            return storage._elements().view(-1, dtype.to_real().itemsize).flip(1).untyped_storage()
        return storage


class TypedStorage(_Storage):
    """Elements of one dtype: `TypedStorage()`, `(size)` or `(sequence)`, or over `wrap_storage`."""

    dtype: _C.dtype

    def __new__(
        cls,
        *args: Any,
        wrap_storage: UntypedStorage | None = None,
        dtype: _C.dtype | None = None,
        device: _Place = None,
    ) -> TypedStorage:
        if wrap_storage is None:
            return cls._of(_allocate(args, dtype or _C.get_default_dtype(), device))
        if not isinstance(wrap_storage, UntypedStorage):
            raise TypeError(f"wrap_storage must be untyped, got {type(wrap_storage).__name__}")
        if args or dtype is None or device is not None:
            raise RuntimeError("wrap_storage goes with a dtype, and with no other argument")
        return cls._of(_C._storage_view(wrap_storage, dtype))

    @classmethod
    def _of(cls, tensor: Tensor) -> Any:
        storage = _C._storage_of(TypedStorage, tensor, tensor.dtype)
        storage.dtype = tensor.dtype
        return storage

    def _elements(self) -> Tensor:
        return _C._storage_view(self, self.dtype)

    def _new_shared(self, size: int, *, device: _Place = None) -> TypedStorage:
        """Programs' collate functions stack into such a storage."""
        return TypedStorage(size, dtype=self.dtype, device=device).share_memory_()

    def _legacy_class(self) -> builtins.type:
        if self.dtype not in legacy_types.STORAGE_NAMES or self.device.type == "meta":
            return TypedStorage
        classes = CUDA_CLASSES if self.is_cuda else CPU_CLASSES
        return classes[legacy_types.STORAGE_NAMES[self.dtype]]

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_dtype, (self.untyped(), self.dtype)


def _with_dtype(storage: UntypedStorage, dtype: _C.dtype) -> TypedStorage:
    """Stored pickles name this function."""
    return TypedStorage(wrap_storage=storage, dtype=dtype)


# Pickles name these by their public module.
UntypedStorage.__module__ = TypedStorage.__module__ = _with_dtype.__module__ = "gotensor.storage"


class LegacyStorageMeta(type):
    dtype: _C.dtype
    _device: str

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, TypedStorage) and instance._legacy_class() is cls


class _LegacyStorage(TypedStorage, metaclass=LegacyStorageMeta):
    """The base of FloatStorage and its kin. Calling one makes a TypedStorage."""

    _device: str

    def __new__(  # type: ignore[misc]
        cls, *args: Any, wrap_storage: UntypedStorage | None = None, **others: object
    ) -> TypedStorage:
        if others:
            raise RuntimeError(f"{cls.__name__} has its own dtype and device, got {sorted(others)}")
        if wrap_storage is None:
            return TypedStorage(*args, dtype=cls.dtype, device=cls._device)
        storage = TypedStorage(*args, wrap_storage=wrap_storage, dtype=cls.dtype)
        if storage.device.type != cls._device:
            raise RuntimeError(f"{cls.__name__} is on {cls._device}, got {storage.device}")
        return storage

    @classmethod
    def _new_shared(cls, size: int) -> TypedStorage:  # type: ignore[override]
        return cls(size).share_memory_()

    @classmethod
    def from_buffer(cls, *args: Any, **kwargs: Any) -> TypedStorage:
        """A copy of the elements in a buffer. The arguments are UntypedStorage.from_buffer's."""
        storage = UntypedStorage.from_buffer(*args, **kwargs, dtype=cls.dtype)
        return _with_dtype(storage.to(device=cls._device), cls.dtype)

    @classmethod
    def from_file(
        cls, filename: str | os.PathLike[str], shared: bool = False, size: int = 0
    ) -> TypedStorage:
        """A file's first elements, mapped as UntypedStorage.from_file maps its bytes."""
        return cls(
            wrap_storage=UntypedStorage.from_file(filename, shared, size * cls.dtype.itemsize)
        )


def _legacy_classes(module: str, device: str) -> dict[str, LegacyStorageMeta]:
    return {
        name: LegacyStorageMeta(
            name,
            (_LegacyStorage,),
            {
                "__module__": module,
                "__doc__": f"The class of storages of {dtype} on {device}.",
                "dtype": dtype,
                "_device": device,
            },
        )
        for dtype, name in legacy_types.STORAGE_NAMES.items()
    }


CPU_CLASSES = _legacy_classes("gotensor", "cpu")
CUDA_CLASSES = _legacy_classes("gotensor.cuda", "cuda")
_storage_classes = {UntypedStorage, TypedStorage, *CPU_CLASSES.values(), *CUDA_CLASSES.values()}
globals().update(CPU_CLASSES)
