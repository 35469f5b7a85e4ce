"""The attributes of the modules that a traced function uses, which its graph depends on."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gotensor._C import Tensor
from gotensor._tracing import structure
from gotensor._tracing.guards import Guards, Slot
from gotensor._tracing.steps import groups_as_traced
from gotensor.nn import Module
from gotensor.nn.modules._hooks import ACTIVE
from gotensor.optim import Optimizer

_REGISTRIES = ("_parameters", "_buffers", "_modules")
_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


class Attributes:
    """What a function finds in modules, and what it leaves there.

    Attributes:
        stored: The slots in which it puts new tensors, with those. Each call has to do the same.
        flags_set: The same for the modes and the other truth values that it changes.
        carried: Those of `stored` whose earlier tensors it has used.
    """

    def __init__(self, guards: Guards, arguments: Sequence[Slot]) -> None:
        self._guards, self._arguments = guards, arguments
        self._before: dict[int, tuple[dict[str, Any], dict[str, Any]]] = {}
        # The modules that the function makes are its own affair.
        self._made: dict[int, dict[str, Any]] = {}
        self._read: dict[Slot, Any] = {}
        self._tables: list[tuple[dict[Any, Any], int]] = []
        self.stored: dict[Slot, Any] = {}
        self.flags_set: dict[Slot, bool] = {}
        self.carried: list[Slot] = []

    def note(self, attributes: dict[str, Any], name: str) -> None:
        """Notes that the function reads an attribute of a module, given the module's dict."""
        if "training" not in attributes or id(attributes) in self._made:
            self._made[id(attributes)] = attributes
            return
        if id(attributes) not in self._before:
            self._meet(attributes)
        before = self._before[id(attributes)][1]
        if name in _REGISTRIES or name in _HOOKS or attributes.get(name) is not before.get(name):
            return
        # A name that only the class has, such as forward, may yet be set on the instance.
        if name in before or not any(name in attributes.get(table, ()) for table in _REGISTRIES):
            self._read[Slot(attributes, name)] = before.get(name)
            self._guards.watch(before.get(name))

    def _meet(self, attributes: dict[str, Any]) -> None:
        for holder in (attributes, attributes.get("_buffers", {})):
            self._before[id(holder)] = holder, dict(holder)
        self.note(attributes, "training")
        self._guards.watch((ACTIVE, *map(attributes.get, _HOOKS)))
        for name in _REGISTRIES:
            table = attributes.get(name, {})
            self._tables.append((table, len(table)))
            self._read.update({Slot(table, key): x for key, x in table.items()})

    def close(self) -> None:
        """Takes the new tensors back out of the modules, and guards what was found there."""
        for holder, before in self._before.values():
            for key, value in list(holder.items()):
                old = before.get(key)
                if value is not old and _is_state(old if value is None else value):
                    self.stored[Slot(holder, key)] = value
                    if key in before:
                        holder[key] = old
                    else:
                        del holder[key]
        for slot, found in self._read.items():
            now = slot.get()
            if slot in self._arguments:
                continue
            if slot in self.stored and _is_state(found):
                self.carried.append(slot)
            elif now is not found and isinstance(found, bool) and isinstance(now, bool):
                self.flags_set[slot] = now
                self._guards.add(slot, found)
            elif found is None or now is found:
                self._guards.add(slot, found)
        for table, size in self._tables:
            if len(table) == size:
                self._guards.add_contents(table, table)


def _is_state(value: Any) -> bool:
    """Whether a value holds tensors, and is one that a graph can give as a result."""
    tensors: list[Tensor] = []
    try:
        structure.outline(value, tensors, structure.check_result)
    except TypeError:
        return False
    return bool(tensors) and not any(t.is_sparse or t.requires_grad & t.is_leaf for t in tensors)


_lock = threading.Lock()
_by_thread: dict[int, Attributes] = {}


def _noting_getattribute(module: Module, name: str) -> Any:
    if (attributes := _by_thread.get(threading.get_ident())) is not None:
        attributes.note(object.__getattribute__(module, "__dict__"), name)
    return object.__getattribute__(module, name)


def _watching_getattribute(optimizer: Optimizer, name: str) -> Any:
    value = object.__getattribute__(optimizer, name)
    return groups_as_traced(value) if name == "param_groups" else value


@contextmanager
def following_attributes(guards: Guards, arguments: Sequence[Slot]) -> Iterator[Attributes]:
    """The block in which a function is traced. Modules are slower only while one lasts."""
    with _lock:
        attributes = _by_thread[threading.get_ident()] = Attributes(guards, arguments)
        Module.__getattribute__ = _noting_getattribute  # type: ignore[method-assign, assignment]
        Optimizer.__getattribute__ = _watching_getattribute  # type: ignore[method-assign, assignment]
    try:
        yield attributes
    finally:
        with _lock:
            del _by_thread[threading.get_ident()]
            if not _by_thread:
                del Module.__getattribute__, Optimizer.__getattribute__
        attributes.close()
