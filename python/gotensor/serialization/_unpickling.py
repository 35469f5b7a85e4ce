"""Unpickles a checkpoint's object, and puts its storages on their devices."""

from __future__ import annotations

import io
import pickle
import sys
import warnings
from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING
from collections.abc import Callable, Collection, Mapping
from operator import methodcaller
from types import BuiltinFunctionType, FunctionType
from typing import Any, ClassVar

from gotensor import _C
from gotensor._launcher.alias import own_name
from gotensor._tensor.size import Size
from gotensor._tensor.storages import TypedStorage, UntypedStorage
from gotensor.cuda import _on_cpu
from gotensor.serialization import _allowed, _names
from gotensor.serialization._records import Checkpoint, Unpickler, damaged, text

MapLocation = Callable[[Any, str], Any] | Mapping[str, Any] | _C.device | str | None
_SIZED = bytes, bytearray, _C.Tensor, TypedStorage, UntypedStorage


class _Storages:
    """Answers a pickle's references to storages. Each is read once, so sharing is kept."""

    def __init__(self, checkpoint: Checkpoint, map_location: MapLocation) -> None:
        self._checkpoint, self._map_location = checkpoint, map_location
        self._loaded: dict[str, UntypedStorage] = {}
        self.missing_devices: set[str] = set()

    def __call__(self, reference: tuple[Any, ...]) -> Any:
        if text(reference[0]) == "module":  # Before 1.6, a model's class came with its source.
            return reference[1]
        _, cls, key, location, count, *view = reference
        dtype, key = _C.uint8 if cls is UntypedStorage else cls.dtype, text(key)
        if key not in self._loaded and self._is_for_meta(text(location)):
            self._loaded[key] = UntypedStorage(count * dtype.itemsize, device="meta")
        elif key not in self._loaded:
            data = self._checkpoint.read(key, dtype, count)
            self._loaded[key] = self._place(data.untyped_storage(), text(location))
        storage = self._loaded[key]
        if view and view[0]:  # Before 0.4.1, a storage could be a part of another.
            part, start, length = view[0]
            if not 0 <= start <= start + length <= count:
                raise damaged(f"a view reaches outside storage {key}")
            span = slice(start * dtype.itemsize, (start + length) * dtype.itemsize)
            storage = self._loaded.setdefault(text(part), storage[span])
        return TypedStorage(wrap_storage=storage, dtype=dtype)

    def _is_for_meta(self, location: str) -> bool:
        rule = self._map_location
        wanted = rule.get(location) if isinstance(rule, Mapping) else rule
        return not callable(wanted) and str(wanted or location).partition(":")[0] == "meta"

    def _place(self, storage: UntypedStorage, location: str) -> UntypedStorage:
        rule = self._map_location
        if callable(rule):
            if (placed := rule(storage, location)) is not None:
                return placed.untyped()
        elif (wanted := rule.get(location) if isinstance(rule, Mapping) else rule) is not None:
            return storage.to(device=wanted)
        kind, _, index = location.partition(":")
        if kind == "cpu":
            return storage
        if kind != "cuda" or _C._cuda_count() == 0:
            self.missing_devices.add(location)
            return storage
        if int(index or 0) >= _C._cuda_count() and not _on_cpu.enabled:
            raise RuntimeError(
                f"the checkpoint has tensors on {location}, but there are only "
                f"{_C._cuda_count()} GPUs: choose a device with map_location"
            )
        return storage.to(device=location)


def _is_old_variable(target: object, state: object) -> bool:
    is_tensor = isinstance(target, _C.Tensor) and not hasattr(target, "__setstate__")
    return is_tensor and isinstance(state, tuple) and len(state) in (3, 5)


def _restore_variable(variable: _C.Tensor, state: tuple[Any, ...]) -> None:
    """The state is (requires_grad, volatile, hooks) or (data, grad, hooks, requires_grad, _)."""
    if len(state) == 5:
        variable.requires_grad_(False).data = state[0]
    variable.requires_grad_(bool(state[3 if len(state) == 5 else 0]))


def _expands(function: Any, arguments: Any) -> bool:
    """Whether a call would turn a number in the file into that much memory."""
    cls = function if isinstance(function, type) else object
    if issubclass(cls, _SIZED) or function in _C._legacy_types:
        has_data = bool(arguments) and isinstance(arguments[0], _C.Tensor)
        return not has_data and any(isinstance(each, range | int | Size) for each in arguments)
    is_collection = issubclass(cls, Collection) and not hasattr(cls, "_fields")
    is_ours = own_name(getattr(function, "__module__", None) or "").startswith("gotensor.")
    return (is_collection or is_ours) and any(isinstance(each, range) for each in arguments)


class _Trusting(Unpickler):
    """Maps `torch.*` to gotensor, and imports any other name."""

    stack: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        if _names.is_torch(module, name):
            return _names.find(module, name)
        return super().find_class(module, name)

    def check_build(self) -> None:
        """Look over the object and the state for it that are on top of the stack."""
        target, state = self.stack[-2:]
        if isinstance(target, _C.Generator) and isinstance(state, tuple):
            self.stack[-1] = state[-1].cpu()

    def _build(self: Any) -> None:
        self.check_build()
        if _is_old_variable(*self.stack[-2:]):
            state = self.stack.pop()
            _restore_variable(self.stack[-1], state)
        else:
            pickle._Unpickler.dispatch[pickle.BUILD[0]](self)

    dispatch: ClassVar[Any] = Unpickler.dispatch | {pickle.BUILD[0]: _build}


class _Wary(_Trusting):
    """Gives a file only plain data to build with, and lets it change nothing that is shared."""

    is_plain_so_far = True

    def find_class(self, module: str, name: str) -> Any:
        # Protocol 2 spells the standard library as Python 2 did.
        module, name = NAME_MAPPING.get((module, name), (IMPORT_MAPPING.get(module, module), name))
        if (module, name) in _allowed.NUMPY:
            return _allowed.NUMPY[module, name]
        if (module, name) in _allowed.PLAIN:
            return super().find_class(module.removesuffix("._local"), name)
        self.is_plain_so_far = False
        if (found := _allowed.added().get(f"{module}.{name}")) is None:
            raise _allowed.refusal(f"names {module}.{name}")
        return found

    def get_extension(self, code: int) -> None:
        raise _allowed.refusal("names an object by its copyreg code")

    def check_build(self) -> None:
        super().check_build()
        target, state = self.stack[-2:]
        shared = type, FunctionType, BuiltinFunctionType, _C.dtype, _C.layout, _C.memory_format
        if isinstance(target, (*shared, _C.device, TypedStorage)):
            raise _allowed.refusal(f"changes a {type(target).__name__}")
        if (np := sys.modules.get("numpy")) is None:
            return
        if isinstance(target, np.ndarray) and target.size:
            raise _allowed.refusal("changes a finished array")
        if isinstance(target, np.dtype):
            # Of what the file says about a dtype, only the byte order is believed.
            self.stack[-1] = target.newbyteorder(text(state[1])).__reduce__()[2]

    def _call(self: Any, opcode: bytes) -> None:
        if _expands(*self.stack[-2:]):
            raise damaged("it gives a size where the contents belong")
        Unpickler.dispatch[opcode[0]](self)

    dispatch: ClassVar[Any] = _Trusting.dispatch | {
        opcode[0]: methodcaller("_call", opcode) for opcode in (pickle.REDUCE, pickle.NEWOBJ)
    }


def loads(
    checkpoint: Checkpoint,
    map_location: MapLocation,
    pickle_module: Any,
    trusted: bool,
    options: dict[str, Any],
) -> Any:
    cls: Any = _Trusting if trusted else _Wary
    if pickle_module not in (None, pickle):
        cls = _renaming(pickle_module.Unpickler)
    storages = _Storages(checkpoint, map_location)
    # An unpickler written in C looks for this hook as it is made.
    cls = type("Unpickler", (cls,), {"persistent_load": lambda _, reference: storages(reference)})
    unpickler = cls(io.BytesIO(checkpoint.pickle), **{"encoding": "utf-8", **options})
    try:
        result = unpickler.load()
    except UnicodeDecodeError as error:
        error.add_note('A checkpoint that Python 2 wrote may need load(..., encoding="latin1").')
        raise
    except (AttributeError, LookupError, TypeError) as error:
        # Plain data gives these only if it isn't what was saved.
        if getattr(unpickler, "is_plain_so_far", False):
            error.add_note("The checkpoint is probably damaged.")
        raise
    finally:
        del cls.persistent_load  # A class waits for the collector, and the storages shouldn't.
    if storages.missing_devices:
        warnings.warn(
            f"the checkpoint was saved from {', '.join(sorted(storages.missing_devices))}, which "
            f'isn\'t available, so it is loaded on the CPU, as with map_location="cpu"',
            stacklevel=3,
        )
    return result


def _renaming(base: Any) -> Any:
    def find_class(self: Any, module: str, name: str) -> Any:
        if _names.is_torch(module, name):
            return _names.find(module, name)
        return base.find_class(self, module, name)

    return type("Unpickler", (base,), {"find_class": find_class})
