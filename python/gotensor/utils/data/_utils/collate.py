"""Turns samples into batches of tensors, keeping the containers that they came in."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import numpy as np

from gotensor import _C
from gotensor._C import Tensor

_Rules = dict[Any, Callable[..., Any]]

# Programs import these two for collate functions of their own.
np_str_obj_array_pattern = re.compile("[OSU]")
default_collate_err_msg_format = (
    "a sample may hold tensors, arrays, numbers, strings, dicts and lists, but has a {}: "
    "pass a collate_fn"
)


def _is_container(value: object) -> bool:
    return isinstance(value, Mapping | Sequence) and not isinstance(value, str | bytes)


def _like(model: Any, content: Any) -> Any:
    """A dict's or a list's content in a container of the model's class. A tuple gives a list."""
    if isinstance(model, tuple):
        return type(model)(*content) if hasattr(model, "_fields") else content
    twin: Any
    try:
        # Copying keeps what else the container has, such as a defaultdict's factory.
        if isinstance(model, MutableMapping):
            twin = copy.copy(model)
            twin.update(content)
        elif isinstance(model, MutableSequence):
            twin = copy.copy(model)
            for position, item in enumerate(content):
                twin[position] = item
        else:
            twin = type(model)(content)
    except TypeError:  # A range, say, can't hold anything else.
        return content
    return twin


def _map(change: Callable[[Any], Any], container: Any) -> Any:
    if isinstance(container, Mapping):
        return _like(container, {key: change(container[key]) for key in container})
    return _like(container, [change(item) for item in container])


def _stack(batch: Any, *, collate_fn_map: _Rules | None = None) -> Tensor:
    if batch[0].layout is not _C.strided:
        raise RuntimeError("a batch of sparse tensors needs a collate_fn of your own")
    return _C.stack(list(batch))


def _stack_arrays(batch: Any, *, collate_fn_map: _Rules | None = None) -> Any:
    if batch[0].dtype.kind in "OSU":
        raise TypeError(f"an array of {batch[0].dtype} can't be a tensor: pass a collate_fn")
    return collate([_C.as_tensor(array) for array in batch], collate_fn_map=collate_fn_map)


def _numbers(batch: Any, *, collate_fn_map: _Rules | None = None) -> Tensor:
    return _C.tensor(batch)


def _floats(batch: Any, *, collate_fn_map: _Rules | None = None) -> Tensor:
    return _C.tensor(batch, dtype=_C.float64)


def _unchanged(batch: Any, *, collate_fn_map: _Rules | None = None) -> Any:
    return batch


# Programs add their own classes to this table.
default_collate_fn_map: _Rules = {
    Tensor: _stack,
    np.ndarray: _stack_arrays,
    (np.bool_, np.number): _numbers,
    float: _floats,
    int: _numbers,
    str: _unchanged,
    bytes: _unchanged,
}


def collate(batch: Any, *, collate_fn_map: _Rules | None = None) -> Any:
    """Like `default_collate`, with a table from classes to the functions that batch them."""
    first, rules = batch[0], collate_fn_map or {}
    rule = rules.get(type(first))
    if rule := rule or next((rules[cls] for cls in rules if isinstance(first, cls)), None):
        return rule(batch, collate_fn_map=rules)
    if not _is_container(first):
        raise TypeError(default_collate_err_msg_format.format(type(first).__name__))
    if isinstance(first, Mapping):
        fields = {key: [sample[key] for sample in batch] for key in first}
        return _like(first, {k: collate(v, collate_fn_map=rules) for k, v in fields.items()})
    if len(lengths := set(map(len, batch))) > 1:
        raise RuntimeError(f"a batch's samples must have one length, got {sorted(lengths)}")
    columns = zip(*batch, strict=True)
    return _like(first, [collate(column, collate_fn_map=rules) for column in columns])


def default_collate(batch: Any) -> Any:
    """Join samples along a new first dimension, field by field. Strings stay as they are."""
    return collate(batch, collate_fn_map=default_collate_fn_map)


def default_convert(data: Any) -> Any:
    """A sample with its NumPy numbers and arrays of numbers turned into tensors."""
    # A subclass from elsewhere, such as a masked array, has more to it than a tensor could keep.
    if isinstance(data, np.ndarray | np.generic) and type(data).__module__ == "numpy":
        return data if data.dtype.kind in "OSU" else _C.as_tensor(data)
    return _map(default_convert, data) if _is_container(data) else data


def _pinned(data: Any) -> Any:
    """A batch with its CPU tensors in page-locked memory."""
    if isinstance(data, Tensor):
        return data if data.is_cuda or data.layout is not _C.strided else data.pin_memory()
    if hasattr(data, "pin_memory"):
        return data.pin_memory()
    return _map(_pinned, data) if _is_container(data) else data
