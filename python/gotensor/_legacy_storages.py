"""FloatStorage and its kin: a class for the typed storages of each dtype and device."""

from __future__ import annotations

import os
from typing import Any

from gotensor import _C, _legacy_types
from gotensor.storage import TypedStorage, UntypedStorage, _with_dtype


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
        for dtype, name in _legacy_types.STORAGE_NAMES.items()
    }


CPU_CLASSES = _legacy_classes("gotensor", "cpu")
CUDA_CLASSES = _legacy_classes("gotensor.cuda", "cuda")
_storage_classes = {UntypedStorage, TypedStorage, *CPU_CLASSES.values(), *CUDA_CLASSES.values()}
globals().update(CPU_CLASSES)
