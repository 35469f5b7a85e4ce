"""Gives gotensor's modules, classes and functions PyTorch's names, by which libraries know it."""

from __future__ import annotations

import sys
from types import BuiltinFunctionType, FunctionType

from gotensor import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

# The classes that PyTorch defines in another module than the one that first exports them here.
_HOMES = {
    "Generator": "torch._C",
    "LinearCrossEntropyOptions": "torch.nn.modules.linear_cross_entropy_options",
    "StreamContext": "torch.cuda",
    "SyncBatchNorm": "torch.nn.modules.batchnorm",
}


def _is_public(module: str) -> bool:
    return "._" not in module and not module.startswith("gotensor.legacy")


def take_torch_names(name: str, module: ModuleType, translate: Callable[[str], str]) -> None:
    """Rename a module that has just been imported, and what it holds.

    What a private module defines takes the name of the first public module that exports it.
    """
    if (theirs := translate(name)) == name:
        return
    # Importing a second name rebinds the parent's attribute, which may be a function by now
    # (`autograd.gradcheck`). A name that is already listed is never imported.
    sys.modules[theirs] = module
    members = vars(module)
    exported = set(members.get("__all__", members)) if _is_public(name) else set()
    for key, member in members.copy().items():
        if not isinstance(member, type | FunctionType | BuiltinFunctionType):
            continue
        home = member.__module__ or ""
        if home.partition(".")[0] != "gotensor":
            continue
        if key in _HOMES:
            _set_module(member, _HOMES[key])
        elif _is_public(home):
            _set_module(member, translate(home))
        elif key in exported and key == member.__qualname__:
            _set_module(member, theirs)
    if _is_public(name):
        module.__name__ = theirs


def _set_module(member: type | FunctionType | BuiltinFunctionType, module: str) -> None:
    if member is _C.tensortype or isinstance(member, _C.tensortype):  # These are immutable.
        _C.tensortype._set_module(member, module)
        return
    member.__module__ = module
    if isinstance(member, type):
        # Python's error messages show the name that C gave a class, with its module, until this.
        member.__name__ = member.__name__
