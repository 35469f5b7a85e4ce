"""Translates between gotensor's objects and the `torch.*` names that checkpoints give them."""

from __future__ import annotations

import io
import sys
from functools import reduce
from importlib import import_module
from types import BuiltinFunctionType, FunctionType

import gotensor
from gotensor import _C, _utils
from gotensor._launcher.alias import own_name, torch_name
from gotensor.nn.modules._hooks import _WrappedHook
from gotensor.torch_version import TorchVersion

Name = tuple[str, str]


def load_storage(data: bytes) -> object:
    """Reads a storage as PyTorch's plain pickles hold it: as a checkpoint of its own."""
    return gotensor.load(io.BytesIO(data))


def _no_backend() -> None:
    """Stands for the table of kernels that each module of PyTorch 1.2 and earlier held."""


# What PyTorch keeps somewhere else than gotensor does.
_MOVED: dict[Name, object] = {
    ("torch", "Tensor"): _C.Tensor,
    ("torch._C", "Generator"): _C.Generator,
    ("torch._C", "_VariableFunctionsClass"): gotensor,
    ("torch._tensor", "_rebuild_from_type_v2"): _utils._rebuild_from_type_v2,
    ("torch.nn.backends.thnn", "_get_thnn_function_backend"): _no_backend,
    ("torch.nn.modules.module", "_WrappedHook"): _WrappedHook,
    ("torch.serialization", "_get_layout"): _utils._get_layout,
    ("torch.storage", "_load_from_bytes"): load_storage,
    ("torch.torch_version", "TorchVersion"): TorchVersion,
}
_MOVED_NAMES = {id(value): name for name, value in _MOVED.items()}
_MOVED_MODULES = {"torch._C._nn": "torch.nn.functional"}


def is_torch(module: str, name: str) -> bool:
    # A memory format is pickled as an attribute of `torch`, in any module that has imported that.
    return own_name(module) != module or name.partition(".")[0] == "torch"


def find(module: str, name: str) -> object:
    """The object that a name in `torch` stands for."""
    if (module, name) in _MOVED:
        return _MOVED[module, name]
    if name.partition(".")[0] == "torch":
        return reduce(getattr, name.split(".")[1:], gotensor)
    if module == "torch.return_types":  # PyTorch adds a dict of further fields, always empty.
        cls = getattr(gotensor.return_types, name)
        return lambda results, further=None: cls(results)
    homes = [_MOVED_MODULES.get(module, module)]
    if module.startswith("torch.nn.modules."):
        homes.append("torch.nn")
    for home in homes:
        try:
            return reduce(getattr, name.split("."), import_module(own_name(home)))
        except (ModuleNotFoundError, AttributeError):
            continue
    raise NotImplementedError(f"the checkpoint needs {module}.{name}, which gotensor doesn't have")


def name_of(value: object) -> Name | None:
    """The name in `torch` of one of gotensor's classes, functions or constants."""
    if isinstance(value, _C.dtype | _C.memory_format):
        return "torch", str(value).removeprefix("torch.")
    if not isinstance(value, type | FunctionType | BuiltinFunctionType):
        return None
    if id(value) in _MOVED_NAMES:
        return _MOVED_NAMES[id(value)]
    module, name = own_name(value.__module__ or ""), value.__name__
    if module.partition(".")[0] != "gotensor":
        return None
    # PyTorch doesn't have gotensor's private modules, so a public home comes first.
    public = module.partition("._")[0]
    for home in (public, "gotensor.nn.functional", module):
        if getattr(sys.modules.get(home), name, None) is value:
            return torch_name(home), name
    return None


def names_of(value: object) -> list[Name]:
    """Every name that either library's files may give to one of gotensor's objects."""
    if (first := name_of(value)) is None:
        return []
    name = first[1]
    if first[0] == "torchvision.transforms":
        return [first, *((f"{first[0]}.{home}", name) for home in ("transforms", "functional"))]
    if getattr(sys.modules.get("gotensor.nn.functional"), name, None) is not value:
        return [first]
    return [first, ("torch.nn.functional", name), ("torch._C._nn", name)]
