"""Pickles and deep copies of tensors. Tensors that shared a storage still do in a deep copy.

Stored pickles name the `rebuild_` functions, so their arguments may only grow.
"""

from __future__ import annotations

import copy
import ctypes
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakSet

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.sparse_parts import stored_indices

if TYPE_CHECKING:
    from gotensor._tensor.storages import UntypedStorage

# The bytes in use, for each storage with spare capacity that is about to be pickled.
_pickled_sizes: WeakKeyDictionary[UntypedStorage, int] = WeakKeyDictionary()
# The storages that an unpickled tensor has taken.
_taken: WeakSet[UntypedStorage] = WeakSet()


class WhetherPickled:
    """An argument that is false in a copy, and True once it has been through a plain pickle.

    There PyTorch's tensors stop sharing memory. A pickler that keeps sharing makes it False.
    """

    def __bool__(self) -> bool:
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        return bool, (True,)

    def __deepcopy__(self, memo: dict[int, Any]) -> WhetherPickled:
        return self


_WHETHER_PICKLED = WhetherPickled()


def pending_changes(tensor: Tensor) -> dict[str, bool]:
    """How the elements differ from those in the storage, as PyTorch's files note it."""
    changes = {"conj": tensor.is_conj(), "neg": tensor.is_neg()}
    return {name: True for name, is_pending in changes.items() if is_pending}


def reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    cls, shape, state = type(tensor), tuple(tensor.shape), tensor.__getstate__()
    if tensor.layout is _C.strided:
        used, storage = tensor._used_bytes(), tensor.untyped_storage()
        # copy.copy() and multiprocessing need the storage itself; only a pickle leaves bytes out.
        if used < storage.nbytes():
            _pickled_sizes[storage] = used
        else:
            _pickled_sizes.pop(storage, None)
        view = storage, tensor.dtype, tensor.storage_offset(), shape, tensor.stride()
        marks = tensor.requires_grad, pending_changes(tensor) or None, _WHETHER_PICKLED
        return rebuild_tensor, (cls, *view, *marks), state
    parts = [*stored_indices(tensor).values(), tensor._values()]
    coalesced = not tensor.is_sparse or tensor.is_coalesced()
    return (
        rebuild_sparse,
        (cls, tensor.layout, parts, shape, coalesced, tensor.requires_grad),
        state,
    )


def rebuild_sparse(
    cls: type,
    layout: _C.layout,
    parts: list[Tensor],
    shape: tuple[int, ...],
    coalesced: bool,
    requires_grad: bool,
) -> Any:
    place = parts[0].device
    if layout is _C.sparse_coo:
        tensor = _C.sparse_coo_tensor(
            parts[0], parts[1], shape, device=place, is_coalesced=coalesced
        )
    else:
        make = _C.sparse_csr_tensor if layout is _C.sparse_csr else _C.sparse_csc_tensor
        tensor = make(parts[0], parts[1], parts[2], shape, device=place)
    return _C._make_subclass(cls, tensor, requires_grad)


def rebuild_tensor(
    cls: type,
    storage: UntypedStorage,
    dtype: _C.dtype,
    offset: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    requires_grad: bool,
    pending: dict[str, bool] | None = None,
    apart: object = False,
) -> Any:
    view = _C._storage_view(storage, dtype).as_strided(shape, strides, offset)
    if apart and storage in _taken:
        view = _own_copy(view)
    elif apart:
        _taken.add(storage)
    if pending and pending.get("conj"):
        view = view.conj()
    if pending and pending.get("neg"):
        view = view._neg_view()
    return _C._make_subclass(cls, view, requires_grad)


def _own_copy(view: Tensor) -> Tensor:
    """Copies only the memory that view spans, so that many views don't each copy their storage."""
    reach = sum((size - 1) * step for size, step in zip(view.shape, view.stride(), strict=True))
    span = view.as_strided([reach + 1 if view.numel() else 0], [1])
    return span.clone().as_strided(view.shape, view.stride())


def deepcopy_tensor(tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    if not tensor.is_leaf:
        raise RuntimeError("only a leaf can be deep-copied: use .detach().clone() for this tensor")
    twin: Tensor
    if pending_changes(tensor):
        twin = _C._make_subclass(type(tensor), tensor.detach().clone(), tensor.requires_grad)
    else:
        rebuild, arguments, _ = reduce_tensor(tensor)
        twin = rebuild(*copy.deepcopy(arguments, memo))
    memo[id(tensor)] = twin
    if tensor.grad is not None:
        twin.grad = copy.deepcopy(tensor.grad, memo)
    copy_attributes(tensor, twin, memo)
    return twin


def copy_attributes(tensor: Tensor, twin: Tensor, memo: dict[Any, Any]) -> None:
    vars(twin).update(copy.deepcopy(vars(tensor), memo))
    if isinstance(state := object.__getstate__(tensor), tuple):
        for slot, value in copy.deepcopy(state[1], memo).items():
            setattr(twin, slot, value)


def _memory(host: Tensor) -> memoryview:
    """A CPU vector of bytes, valid while that lives. Unlike numpy(), it leaves it resizable."""
    return memoryview((ctypes.c_char * host.numel()).from_address(host.data_ptr())).cast("B")


def reduce_storage(storage: UntypedStorage) -> tuple[Any, ...]:
    if storage.device.type == "meta":
        return rebuild_meta_storage, (storage.nbytes(),)
    host = storage._elements()[: _pickled_sizes.pop(storage, None)].cpu()
    return rebuild_storage, (bytes(_memory(host)) if len(host) else b"", str(storage.device))


def rebuild_meta_storage(size: int) -> UntypedStorage:
    return _C.empty(size, dtype=_C.uint8, device="meta").untyped_storage()


def rebuild_storage(data: bytes | memoryview, device: str) -> UntypedStorage:
    host = _C.empty(len(data), dtype=_C.uint8, device="cpu")
    if len(data):
        _memory(host)[:] = data
    return host.to(device).untyped_storage()
