"""The attributes of the modules that a traced function uses, which its graph depends on."""

import operator
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gotensor._C import Tensor
from gotensor.nn import Module

_REGISTRIES = ("_parameters", "_buffers", "_modules")
_FOLLOWED = (Tensor, Module, int, float, str, tuple, type(None))


class Attributes:
    """The parameters, buffers, submodules, modes and settings that a function found."""

    def __init__(self) -> None:
        self._found: dict[tuple[int, str], tuple[dict[str, Any], str, Any]] = {}
        self._modules: set[int] = set()
        self._columns: tuple[tuple[Any, ...], ...] = (), (), ()
        self.modes_set: list[tuple[dict[str, Any], bool]] = []

    def note(self, attributes: dict[str, Any], name: str) -> None:
        """Notes that the function reads an attribute of a module, given the module's dict."""
        entries = [(attributes, name)]
        if id(attributes) not in self._modules:
            self._modules.add(id(attributes))
            registries = [attributes.get(registry, {}) for registry in _REGISTRIES]
            entries += [(attributes, "training"), *((r, key) for r in registries for key in r)]
        for holder, key in entries:
            if key in holder and isinstance(holder[key], _FOLLOWED):
                self._found.setdefault((id(holder), key), (holder, key, holder[key]))

    def close(self) -> None:
        """Leaves out what the function changed itself, but for the modes, which calls set again."""
        kept = []
        for holder, key, value in self._found.values():
            unchanged = holder.get(key) is value
            if unchanged or key == "training":
                kept.append((holder, key, value))
            if not unchanged and key == "training":
                self.modes_set.append((holder, holder[key]))
        self._found, self._columns = {}, tuple(zip(*kept, strict=True)) or self._columns

    def hold(self) -> bool:
        """Whether all is as the function found it."""
        holders, keys, values = self._columns
        return not keys or all(map(operator.is_, map(dict.get, holders, keys), values))


_lock = threading.Lock()
_by_thread: dict[int, Attributes] = {}


def _noting_getattribute(module: Module, name: str) -> Any:
    if (attributes := _by_thread.get(threading.get_ident())) is not None:
        attributes.note(object.__getattribute__(module, "__dict__"), name)
    return object.__getattribute__(module, name)


@contextmanager
def following_attributes() -> Iterator[Attributes]:
    """The block in which a function is traced. Modules are slower only while one lasts."""
    with _lock:
        attributes = _by_thread[threading.get_ident()] = Attributes()
        Module.__getattribute__ = _noting_getattribute  # type: ignore[method-assign, assignment]
    try:
        yield attributes
    finally:
        with _lock:
            del _by_thread[threading.get_ident()]
            if not _by_thread:
                del Module.__getattribute__
    attributes.close()
