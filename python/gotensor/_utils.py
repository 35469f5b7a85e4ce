"""What checkpoints call to rebuild their tensors, and the helpers that programs import from here.

The format and those programs fix the names and signatures.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._copying import rebuild_sparse, rebuild_tensor
from gotensor._tensor.storages import TypedStorage


def _rebuild_tensor_v3(
    storage: TypedStorage,
    storage_offset: int,
    size: Sequence[int],
    stride: Sequence[int],
    requires_grad: bool,
    backward_hooks: object,
    dtype: _C.dtype,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    view = storage.untyped(), dtype, storage_offset, tuple(size), tuple(stride)
    tensor: Tensor = rebuild_tensor(Tensor, *view, bool(requires_grad), metadata)
    return tensor


def _rebuild_tensor_v2(
    storage: TypedStorage,
    storage_offset: int,
    size: Sequence[int],
    stride: Sequence[int],
    requires_grad: bool = False,
    backward_hooks: object = None,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    return _rebuild_tensor_v3(
        storage, storage_offset, size, stride, requires_grad, None, storage.dtype, metadata
    )


def _rebuild_tensor(
    storage: TypedStorage, storage_offset: int, size: Sequence[int], stride: Sequence[int]
) -> Tensor:
    return _rebuild_tensor_v2(storage, storage_offset, size, stride)


def _rebuild_meta_tensor_no_storage(
    dtype: _C.dtype, size: Sequence[int], stride: Sequence[int], requires_grad: bool
) -> Tensor:
    return _C.empty_strided(size, stride, dtype=dtype, device="meta", requires_grad=requires_grad)


def _rebuild_sparse_tensor(layout: _C.layout, data: tuple[Any, ...]) -> Any:
    count = 2 if layout is _C.sparse_coo else 3
    shape, *coalesced = data[count:]
    return rebuild_sparse(Tensor, layout, list(data[:count]), shape, any(coalesced), False)


def _rebuild_parameter(data: Tensor, requires_grad: bool, backward_hooks: object) -> Tensor:
    from gotensor.nn.parameter import Parameter

    return Parameter(data, requires_grad)


def _rebuild_parameter_with_state(
    data: Tensor, requires_grad: bool, backward_hooks: object, state: Any
) -> Tensor:
    return _with_state(_rebuild_parameter(data, requires_grad, backward_hooks), state)


def _rebuild_from_type_v2(
    rebuild: Callable[..., Tensor], cls: type, arguments: tuple[Any, ...], state: Any
) -> Tensor:
    plain = rebuild(*arguments)
    return _with_state(_C._make_subclass(cls, plain, plain.requires_grad), state)


def _with_state(tensor: Any, state: Any) -> Any:
    if hasattr(type(tensor), "__setstate__"):
        tensor.__setstate__(state)
        return tensor
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    vars(tensor).update(attributes or {})
    for name, value in (slots or {}).items():
        setattr(tensor, name, value)
    return tensor


def _get_layout(name: str) -> _C.layout:
    for layout in (_C.strided, _C.sparse_coo, _C.sparse_csr, _C.sparse_csc):
        if str(layout) == name:
            return layout
    raise NotImplementedError(f"the layout {name} isn't supported")


def _flatten_dense_tensors(tensors: Iterable[Tensor]) -> Tensor:
    parts = [tensor.contiguous().view(-1) for tensor in tensors]
    return parts[0] if len(parts) == 1 else _C.cat(parts)


def _unflatten_dense_tensors(flat: Tensor, tensors: Iterable[Tensor]) -> tuple[Tensor, ...]:
    shapes = [tensor.shape for tensor in tensors]
    ends = accumulate(shape.numel() for shape in shapes)
    return tuple(
        flat.narrow(0, end - shape.numel(), shape.numel()).view(shape)
        for shape, end in zip(shapes, ends, strict=True)
    )


def _get_device_index(device: Any, optional: bool = False, allow_cpu: bool = False) -> int:
    if isinstance(device, int):
        return device
    place = None if device is None else _C.device(device)
    if place is not None and place.type == "cpu":
        if not allow_cpu:
            raise ValueError("expected a GPU, got the CPU")
        return -1
    if place is not None and place.index is not None:
        return place.index
    if not optional:
        raise ValueError(f"expected a device with an index, got {device}")
    return _C._cuda_index(None) if _C._cuda_count() else -1


_accumulate = accumulate
