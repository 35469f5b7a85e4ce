"""Gives each worker thread its own copy of a dataset's objects, as fork would.

The `copy` module would call `__getattr__` and `__getstate__`, which datasets written for fork don't
expect, and would either stop at the first level or copy all of the data.
"""

from __future__ import annotations

import copy
import random
import sys
import threading
from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from heapq import heappop, heappush
from itertools import islice
from types import BuiltinMethodType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from gotensor import _C
from gotensor.random import default_generator
from gotensor.utils.data.dataset import Dataset

# How many items and attributes are looked at, so that a pass starts quickly whatever the data.
_ALLOWANCE = 20_000
_ALLOWANCE_PER_DATASET = 50
_MOST_FIELDS = 16

_ATOMS = frozenset({type(None), bool, int, float, str, bytes, np.ndarray})
_DICTS = (dict, OrderedDict, defaultdict)
_CONTAINERS = (*_DICTS, list, deque, set)
_METHODS = (MethodType, BuiltinMethodType)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator, _C.Generator)
# Copies of these would give the same draws in every worker and every pass.
_GLOBAL_GENERATORS: tuple[object, ...] = (
    random.random.__self__,  # type: ignore[attr-defined]
    np.random.rand.__self__,  # type: ignore[attr-defined]
    default_generator,
)
_INERT_METHODS = {"__dict__", "__init__", "__repr__", "__str__", "__weakref__"}
_THREAD_LOCKS = (type(threading.Lock()), type(threading.RLock()), threading.Condition)
_SHARED_PACKAGES = (
    # Their objects join threads or processes.
    *("asyncio.", "concurrent.", "logging.", "multiprocessing.", "queue.", "threading."),
    *("gotensor.distributed.", "gotensor.utils.data._utils."),
    # Theirs are immutable, or known by their identity.
    *("enum.", "pathlib.", "weakref.", "_weakrefset."),
    # The first copy of an image to be read would close the file that the others need.
    "PIL.",
)


class _Layout:
    """Where a class's objects keep their attributes, and whether they can be copied."""

    def __init__(self, cls: type) -> None:
        members = {
            (base, name): member for base in cls.__mro__[:-1] for name, member in vars(base).items()
        }
        self._has_dict = cls.__dictoffset__ != 0
        self._slots = [
            member
            for (base, _), member in members.items()
            if type(member) is MemberDescriptorType and "__slots__" in vars(base)
        ]
        self.is_plain = _is_plain(cls) and (self._has_dict or bool(self._slots))
        self.tensors = [each for each in members.values() if issubclass(type(each), _C.Tensor)]
        methods = {
            name
            for (_, name), member in members.items()
            if hasattr(type(member), "__get__") and type(member) is not MemberDescriptorType
        }
        # A named object that does nothing is a marker, which code tells by its identity.
        self.markers: set[int] = set()
        if self.is_plain and methods <= _INERT_METHODS:
            named = getattr(sys.modules.get(cls.__module__), "__dict__", {})
            self.markers = set(map(id, [*members.values(), *named.values()]))

    def attributes(self, owner: object) -> dict[Any, Any]:
        """By name, or for a slot, by its descriptor."""
        found = dict(object.__getattribute__(owner, "__dict__")) if self._has_dict else {}
        for slot in self._slots:
            with suppress(AttributeError):
                found[slot] = slot.__get__(owner)
        return found


def _blank(cls: type) -> Any:
    return SimpleNamespace() if cls is SimpleNamespace else object.__new__(cls)


def _is_plain(cls: type) -> bool:
    # A copy's __del__ would close what the original still uses.
    if hasattr(cls, "__del__"):
        return False
    if any(f"{base.__module__}.".startswith(_SHARED_PACKAGES) for base in cls.__mro__):
        return False
    try:
        _blank(cls)
    except TypeError:  # Its content is in a built-in base, such as list or Tensor.
        return False
    return True


def _is_tuple(cls: type) -> bool:
    return cls is tuple or (issubclass(cls, tuple) and hasattr(cls, "_make"))


def _is_dataset(value: object) -> bool:
    return issubclass(type(value), Dataset)


class Survey:
    """Chooses what of a dataset is copied: the near and small first, while an allowance lasts."""

    def __init__(self, dataset: object) -> None:
        self.chosen: dict[int, Any] = {}
        self.attributes: dict[int, dict[Any, Any]] = {}
        self.tensors: list[_C.Tensor] = []  # These stay shared.
        self._dataset = dataset
        self._layouts: dict[type, _Layout] = {}
        self._seen = set(map(id, _GLOBAL_GENERATORS))
        self._waiting: list[tuple[int, int, Any, Collection[Any]]] = []
        self._meet(dataset, 0)
        allowance = _ALLOWANCE
        while self._waiting:
            distance, _, value, parts = heappop(self._waiting)
            if _is_dataset(value):
                allowance += _ALLOWANCE_PER_DATASET
            elif distance:
                if len(parts) > allowance:
                    self._sample_tensors(parts)
                    continue
                allowance -= len(parts)
            self.chosen[id(value)] = value
            for part in [part for part in list(parts) if type(part) not in _ATOMS]:
                self._meet(part, distance)

    def _sample_tensors(self, records: Collection[Any]) -> None:
        """Notes the first record's tensors: what writes to one record is likely to write to all."""
        first: Any = next(iter(records), None)
        fields = self._parts(first) if type(first) in (dict, list, tuple) else [first]
        for field in islice(fields or (), _MOST_FIELDS):
            if issubclass(type(field), _C.Tensor):
                self.tensors.append(field)

    def _meet(self, value: Any, distance: int) -> None:
        if id(value) in self._seen:
            return
        self._seen.add(id(value))
        if issubclass(type(value), _C.Tensor):
            self.tensors.append(value)
        elif (parts := self._parts(value)) is not None:
            # Datasets and lists of them are at no distance, and so are always copied.
            if id(value) in self.attributes:
                is_free = value is self._dataset or _is_dataset(value)
            else:
                is_free = _is_dataset(next(iter(parts), None))
            distance = 0 if is_free else distance + len(parts)
            heappush(self._waiting, (distance, len(self._seen), value, parts))

    def _parts(self, value: Any) -> Collection[Any] | None:
        """What a value refers to, or None if it isn't to be copied."""
        cls = type(value)
        if cls is tuple and len(value) <= _MOST_FIELDS and _ATOMS.issuperset(map(type, value)):
            return None  # Such as a path and its label, which nothing can change.
        if cls in _CONTAINERS or _is_tuple(cls):
            parts: Collection[Any] = value.values() if cls in _DICTS else value
            return parts
        if cls in _GENERATORS:
            return ()
        if cls in _METHODS:
            return (value.__self__,)
        if cls is partial:
            return (value.func, value.args, value.keywords)
        if (layout := self._layouts.get(cls)) is None:
            layout = self._layouts[cls] = _Layout(cls)
            self.tensors += layout.tensors
        if not layout.is_plain or id(value) in layout.markers:
            return None
        attributes = layout.attributes(value)
        # A helper with a lock is written for threads, and its state must stay with that lock.
        is_helper = not (value is self._dataset or _is_dataset(value) or callable(value))
        if is_helper and any(type(each) in _THREAD_LOCKS for each in attributes.values()):
            return None
        self.attributes[id(value)] = attributes
        return attributes.values()


class Copies:
    """One worker's copies of what a survey chose. They refer to each other as the originals do."""

    def __init__(self, survey: Survey) -> None:
        self._chosen = survey.chosen
        self._made: dict[int, Any] = {}
        for key, value in survey.chosen.items():
            if key in survey.attributes:
                self._made[key] = _blank(type(value))
            elif type(value) in _CONTAINERS:
                self._made[key] = value.copy()
            elif type(value) in _GENERATORS:
                self._made[key] = copy.deepcopy(value)
        for key, twin in list(self._made.items()):
            if key in survey.attributes:
                self._set_attributes(twin, survey.attributes[key])
            elif type(twin) in _CONTAINERS and twin:
                self._replace_items(twin)

    def _set_attributes(self, twin: object, attributes: dict[Any, Any]) -> None:
        for name, value in attributes.items():
            if type(name) is MemberDescriptorType:
                name.__set__(twin, self.of(value))
            else:
                object.__getattribute__(twin, "__dict__")[name] = self.of(value)

    def _replace_items(self, twin: Any) -> None:
        items: list[Any]
        if isinstance(twin, dict):
            items = [(self._key(key), self.of(value)) for key, value in twin.items()]
        else:
            items = list(map(self._key if isinstance(twin, set) else self.of, twin))
        twin.clear()
        (twin.update if isinstance(twin, dict | set) else twin.extend)(items)

    def _key(self, key: Any) -> Any:
        if type(key) is tuple:
            return tuple(map(self._key, key))
        # A key that hashes by value equals its copy, which may not be filled in yet.
        return self._made.get(id(key), key) if type(key).__hash__ is object.__hash__ else key

    def of(self, value: Any) -> Any:
        """The worker's counterpart of a value, which is the value itself if that is shared."""
        if (cls := type(value)) in _ATOMS:
            return value
        if id(value) in self._made:
            return self._made[id(value)]
        if cls in _METHODS and (owner := self._made.get(id(value.__self__))) is not None:
            if cls is MethodType:
                return MethodType(value.__func__, owner)
            return getattr(owner, value.__name__)
        if cls is partial:
            keywords = {name: self.of(each) for name, each in value.keywords.items()}
            bound = partial(self.of(value.func), *map(self.of, value.args), **keywords)
            vars(bound).update(vars(value))
            return bound
        if id(value) in self._chosen and _is_tuple(cls):
            return self._made.setdefault(id(value), tuple.__new__(cls, map(self.of, value)))
        return value
