"""Pickles an object as PyTorch does: under `torch.*` names, with its storages set aside."""

from __future__ import annotations

import copy
import io
import pickle
from collections import OrderedDict
from typing import Any

from gotensor import _C, _utils
from gotensor._C import Tensor
from gotensor._copying import WhetherPickled, pending_changes
from gotensor._tensor import legacy_types
from gotensor._tensor.size import Size
from gotensor._tensor.sparse_parts import stored_indices
from gotensor._tensor.storages import CPU_CLASSES, TypedStorage, UntypedStorage
from gotensor.nn.modules._hooks import _WrappedHook
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter
from gotensor.return_types import _Results
from gotensor.serialization import _names
from gotensor.serialization._layers import derived_attributes


def _reduce_plain(tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
    if tensor.layout is _C.strided:
        geometry = tuple(tensor.shape), tensor.stride(), tensor.requires_grad
        if tensor.is_meta:
            return _utils._rebuild_meta_tensor_no_storage, (tensor.dtype, *geometry)
        view: tuple[Any, ...] = tensor.storage_offset(), *geometry, OrderedDict()
        marks = [pending] if (pending := pending_changes(tensor)) else []
        if tensor.dtype in legacy_types.STORAGE_NAMES:
            return _utils._rebuild_tensor_v2, (tensor.storage(), *view, *marks)
        return _utils._rebuild_tensor_v3, (tensor.untyped_storage(), *view, tensor.dtype, *marks)
    data: tuple[Any, ...]
    if tensor.is_sparse:
        data = tensor._indices(), tensor._values(), tensor.shape, tensor.is_coalesced()
    else:
        data = *stored_indices(tensor).values(), tensor._values(), tensor.shape
    return _utils._rebuild_sparse_tensor, (tensor.layout, data)


def _without_spare_rows(tensor: Tensor) -> Tensor:
    """The tensor, or a copy if growth has left it capacity that nothing else refers to."""
    if tensor.layout is _C.strided and tensor._used_bytes() < tensor.untyped_storage().nbytes():
        return tensor.detach().clone().requires_grad_(tensor.requires_grad)
    return tensor


def _reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    state, data = tensor.__getstate__(), _without_spare_rows(tensor)
    if issubclass(type(tensor), Parameter):
        parts: tuple[Any, ...] = data.detach(), tensor.requires_grad, OrderedDict()
        if state:
            return _utils._rebuild_parameter_with_state, (*parts, state)
        return _utils._rebuild_parameter, parts
    if type(tensor) is Tensor and not state:
        return _reduce_plain(data)
    # The parts of a subclass's sparse tensor would be of that subclass.
    rebuild, parts = _reduce_plain(_C._make_subclass(Tensor, data, tensor.requires_grad))
    return _utils._rebuild_from_type_v2, (rebuild, type(tensor), parts, state)


def _knowing_its_module(hook: Any, module: Module) -> _WrappedHook:
    """PyTorch doesn't pass such a hook its module."""
    wrapped = copy.copy(hook) if isinstance(hook, _WrappedHook) else _WrappedHook(hook, True)
    if wrapped.with_module:
        vars(wrapped)["module"] = module
    return wrapped


def _reduce_module(module: Module, protocol: int) -> Any:
    reduced: Any = module.__reduce_ex__(protocol)
    if len(reduced) < 3 or not isinstance(reduced[2], dict) or "_modules" not in reduced[2]:
        return reduced
    # PyTorch fills in the tables that a module lacks, except this one.
    state: dict[str, Any] = (
        {"_backward_hooks": OrderedDict()} | reduced[2] | derived_attributes(module)
    )
    if hooks := state.get("_load_state_dict_pre_hooks"):
        state["_load_state_dict_pre_hooks"] = OrderedDict(
            (key, _knowing_its_module(hook, module)) for key, hook in hooks.items()
        )
    return *reduced[:2], state, *reduced[3:]


# The pickler written in C imports each name to check it, so this extends the one written in Python.
class _Pickler(pickle._Pickler):
    write: Any
    memo: Any
    memoize: Any
    proto: int

    def __init__(self, file: io.BytesIO, protocol: int, legacy: bool) -> None:
        super().__init__(file, protocol)
        self._view_field = (None,) if legacy else ()
        self._keys: dict[int, str] = {}
        self.storages: dict[str, TypedStorage] = {}

    def persistent_id(self, obj: Any) -> Any:
        cls: type
        if isinstance(obj, UntypedStorage):
            cls, typed = UntypedStorage, TypedStorage(wrap_storage=obj, dtype=_C.uint8)
        elif isinstance(obj, TypedStorage):
            if obj.dtype not in legacy_types.STORAGE_NAMES:
                raise TypeError(f"a checkpoint has no storage of {obj.dtype}: save its untyped()")
            cls, typed = CPU_CLASSES[legacy_types.STORAGE_NAMES[obj.dtype]], obj
        else:
            return None
        key = self._keys.setdefault(_C._storage_identity(typed), str(len(self._keys)))
        if (first := self.storages.setdefault(key, typed)).dtype is not typed.dtype:
            raise RuntimeError(
                f"a checkpoint can't hold the same memory as both {first.dtype} and "
                f"{typed.dtype}: clone() one of the tensors"
            )
        return "storage", cls, key, str(typed.device), len(typed), *self._view_field

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor) and type(obj).__reduce_ex__ is Tensor.__reduce_ex__:
            return _reduce_tensor(obj)
        if isinstance(obj, WhetherPickled):
            return bool, ()
        if isinstance(obj, Module):
            return _reduce_module(obj, self.proto)
        if isinstance(obj, Size | _Results) and _names.name_of(type(obj)):
            return type(obj), (tuple(obj),)
        if isinstance(obj, _C.layout):
            return _utils._get_layout, (str(obj),)
        if isinstance(obj, _C.Generator):
            return _C.Generator, (obj.device,), (obj.initial_seed(), None, obj.get_state())
        return NotImplemented

    def save(self, obj: Any, save_persistent_id: bool = True) -> None:
        if id(obj) in self.memo or (name := _names.name_of(obj)) is None:
            super().save(obj, save_persistent_id)  # type: ignore[misc]
            return
        self.write(pickle.GLOBAL + "{}\n{}\n".format(*name).encode())
        self.memoize(obj)


def dumps(
    obj: object, pickle_module: Any, protocol: int, legacy: bool
) -> tuple[bytes, dict[str, TypedStorage]]:
    """An object's pickle, and the storages that it refers to by key."""
    if protocol == 0:
        raise ValueError("a checkpoint needs a pickle_protocol of 1 or more, got 0")
    cls: Any = _Pickler
    other = pickle_module.Pickler
    if other not in (pickle.Pickler, pickle._Pickler):
        if not issubclass(other, pickle._Pickler):
            raise NotImplementedError(f"pickle_module can't be {pickle_module.__name__}: use dill")
        cls = type("Pickler", (_Pickler, other), {})
    file = io.BytesIO()
    pickler = cls(file, protocol, legacy)
    pickler.dump(obj)
    return file.getvalue(), pickler.storages
