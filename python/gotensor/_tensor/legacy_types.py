"""Finds the legacy tensor types, by module and by name."""

from __future__ import annotations

from gotensor import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import TypeIs


__all__ = ["is_storage", "is_tensor", "set_default_tensor_type", "typename"]


def types_in(module: str) -> dict[str, _C.tensortype]:
    """The legacy tensor types that belong to a module, by name."""
    path = module.partition(".")[2]  # The package may have either of its names.
    return {t.__name__: t for t in _C._legacy_types if t.__module__.partition(".")[2] == path}


STORAGE_NAMES = {
    cls.dtype: name.replace("Tensor", "Storage") for name, cls in types_in("gotensor").items()
} | {_C.complex64: "ComplexFloatStorage", _C.complex128: "ComplexDoubleStorage"}


def resolve(name: str) -> Any:
    """The object that a dotted name stands for. Its prefix may be either package's."""
    from importlib import import_module

    path, _, attribute = name.rpartition(".")
    root, dot, rest = path.partition(".")
    if root not in ("torch", "gotensor"):
        raise ModuleNotFoundError(f"{name!r} is not a name in torch, such as 'torch.FloatTensor'")
    return getattr(import_module(f"gotensor{dot}{rest}"), attribute)


def set_default_tensor_type(t: type | str) -> None:
    """Make a dense floating-point type, or its name, what `Tensor(...)` and the factories make."""
    _C._set_default_tensor_type(resolve(t) if isinstance(t, str) else t)


def is_tensor(obj: object, /) -> TypeIs[_C.Tensor]:
    """Whether an object is a tensor."""
    return isinstance(obj, _C.Tensor)


def is_storage(obj: object, /) -> bool:
    """Whether an object is a storage, typed or not."""
    return isinstance(obj, _C._StorageBase)


def typename(obj: object, /) -> str:
    """A tensor's legacy type, or the full name of a class, a function or an object's class."""
    if isinstance(obj, _C.Tensor):
        return str(obj.type())
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    module, name = getattr(obj, "__module__", None), named.__qualname__
    if not module or module == "builtins":
        return name
    root, dot, rest = module.partition(".")
    return f"{'torch' if root == 'gotensor' else root}{dot}{rest}.{name}"
