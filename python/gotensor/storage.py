"""Storages: the flat memory that tensors view, as bytes or as elements of one dtype."""

from typing import Any

from gotensor._tensor.storages import TypedStorage, UntypedStorage
from gotensor._tensor.storages import _with_dtype as _with_dtype

__all__ = ["TypedStorage", "UntypedStorage"]


def _load_from_bytes(b: bytes) -> Any:
    """Reads a storage from one of PyTorch's plain pickles, which name this function."""
    from gotensor.serialization._names import load_storage

    return load_storage(b)
