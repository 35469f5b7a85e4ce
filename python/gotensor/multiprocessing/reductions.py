"""How tensors are pickled for other processes, under the names that libraries import."""

from multiprocessing.reduction import ForkingPickler
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._interop import sharing
from gotensor._interop.sharing import init_reductions, reduce_storage
from gotensor._tensor.storages import TypedStorage, UntypedStorage

__all__ = [
    "ForkingPickler",
    "StorageWeakRef",
    "init_reductions",
    "rebuild_tensor",
    "reduce_storage",
    "reduce_tensor",
]


class StorageWeakRef:
    """Identifies a storage without keeping it alive. Those of one storage are equal."""

    __slots__ = ("_reference", "cdata")

    def __init__(self, storage: UntypedStorage | TypedStorage) -> None:
        self._reference, self.cdata = _C._storage_weak(storage)

    def expired(self) -> bool:
        """Whether the storage has been freed."""
        return _C._storage_expired(self._reference)

    def __hash__(self) -> int:
        return hash(self.cdata)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StorageWeakRef) and self.cdata == other.cdata


def reduce_tensor(tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
    """A function and its arguments that make the tensor again, in memory that can be shared."""
    sharing.require_sendable(tensor)
    if tensor.layout is not _C.strided or tensor.is_conj() or tensor.is_neg():
        return _identity, (tensor,)
    storage = TypedStorage(wrap_storage=tensor.untyped_storage(), dtype=tensor.dtype)
    metadata = tensor.storage_offset(), tensor.size(), tensor.stride(), tensor.requires_grad
    return rebuild_tensor, (type(tensor), storage, metadata)


def _identity(tensor: Tensor) -> Tensor:
    return tensor


def rebuild_tensor(cls: type[Tensor], storage: TypedStorage, metadata: tuple[Any, ...]) -> Tensor:
    """A view of the storage. `metadata` holds its offset, size, strides and `requires_grad`."""
    offset, size, strides, requires_grad = metadata
    view = _C._storage_view(storage, storage.dtype).as_strided(size, strides, offset)
    tensor: Tensor = _C._make_subclass(cls, view, requires_grad)
    return tensor
