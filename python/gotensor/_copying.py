"""Pickles and deep copies of tensors. Tensors that shared a storage still do afterwards.

Stored pickles name `rebuild_tensor` and `rebuild_storage`, so their arguments may only grow.
"""

from __future__ import annotations

import copy
import ctypes
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor.storage import UntypedStorage


def _layout(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.dtype, tensor.storage_offset(), tuple(tensor.shape), tensor.stride()


def reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    arguments = (type(tensor), tensor.untyped_storage(), *_layout(tensor), tensor.requires_grad)
    return rebuild_tensor, arguments, tensor.__getstate__()


def rebuild_tensor(
    cls: type,
    storage: UntypedStorage,
    dtype: _C.dtype,
    offset: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    requires_grad: bool,
) -> Any:
    view = _C._storage_view(storage, dtype).as_strided(shape, strides, offset)
    return _C._make_subclass(cls, view, requires_grad)


def deepcopy_tensor(tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    if not tensor.is_leaf:
        raise RuntimeError("only a leaf can be deep-copied: use .detach().clone() for this tensor")
    storage = copy.deepcopy(tensor.untyped_storage(), memo)
    twin: Tensor = rebuild_tensor(type(tensor), storage, *_layout(tensor), tensor.requires_grad)  # type: ignore[call-arg]
    memo[id(tensor)] = twin
    if tensor.grad is not None:
        twin.grad = copy.deepcopy(tensor.grad, memo)
    vars(twin).update(copy.deepcopy(vars(tensor), memo))
    return twin


def _memory(host: Tensor) -> memoryview:
    """The bytes of a CPU vector of uint8, valid while it lives. Unlike numpy(), this lets it move."""
    return memoryview((ctypes.c_char * host.numel()).from_address(host.data_ptr())).cast("B")


def reduce_storage(storage: UntypedStorage) -> tuple[Any, ...]:
    host = storage._elements().cpu()
    return rebuild_storage, (bytes(_memory(host)) if len(host) else b"", str(storage.device))


def rebuild_storage(data: bytes | memoryview, device: str) -> UntypedStorage:
    host = _C.empty(len(data), dtype=_C.uint8, device="cpu")
    if len(data):
        _memory(host)[:] = data
    return host.to(device).untyped_storage()
