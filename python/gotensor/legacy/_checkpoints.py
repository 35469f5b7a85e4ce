"""`load` reads whole models and the checkpoints of Python 2, and still distrusts a file."""

import sys
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from logging import getLogger
from pickle import UnpicklingError
from types import FunctionType, MethodType
from typing import Any

import gotensor
from gotensor import _C, distributions, nn, optim, serialization
from gotensor._launcher.alias import own_name
from gotensor.autograd import Variable
from gotensor.legacy._neighbours import is_installed
from gotensor.legacy._rules import Function, rule
from gotensor.legacy._variables import Marked, plain
from gotensor.nn.modules._hooks import _WrappedHook
from gotensor.nn.utils.prune import BasePruningMethod
from gotensor.nn.utils.spectral_norm import (
    SpectralNorm,
    SpectralNormLoadStateDictPreHook,
    SpectralNormStateDictHook,
)
from gotensor.nn.utils.weight_norm import WeightNorm
from gotensor.serialization import _allowed, _names
from gotensor.serialization._pickling import _Pickler
from gotensor.serialization._unpickling import _Trusting, _Wary
from gotensor.utils.data import Subset, TensorDataset
from gotensor.utils.hooks import RemovableHandle

_SPECTRAL = (SpectralNorm, SpectralNormLoadStateDictPreHook, SpectralNormStateDictHook)
_HOOKS = (*_SPECTRAL, BasePruningMethod, RemovableHandle, WeightNorm, _WrappedHook)
_TRAINING = (
    nn.Module, optim.Optimizer, optim.lr_scheduler.LRScheduler, distributions.Distribution,
    distributions.Transform, Subset, TensorDataset, Variable,
)  # fmt: skip
_TRANSFORMS = ("gotensor.vision.transforms", "torchvision.transforms")


@dataclass
class _Admission:
    """How one reading of a file treats the program's functions and methods.

    A model may hold them, but its file mustn't call them. So a rehearsal gives it stand-ins that
    refuse to be called, and only a file that gets through that is read again with the real ones.
    """

    is_rehearsal: bool = True
    has_stand_ins: bool = False

    def held(self, function: Any) -> Any:
        if not self.is_rehearsal:
            return function
        self.has_stand_ins = True

        def refuse(*args: object, **kwargs: object) -> None:
            raise _allowed.refusal(f"calls {function.__qualname__}")

        return refuse


_admission: ContextVar[_Admission | None] = ContextVar("admission", default=None)


@rule((gotensor, serialization), "load")
def _load(modern: Function, f: Any, *args: Any, **kwargs: Any) -> Any:
    start = f.tell() if hasattr(f, "tell") else None

    def read() -> Any:
        if start is not None:
            f.seek(start)
        return modern(f, *args, **kwargs)

    admission = _Admission()
    outer = _admission.set(admission if kwargs.get("weights_only") is None else None)
    try:
        try:
            result = read()
        except UnicodeDecodeError:
            if "encoding" in kwargs:
                raise
            # Python 2 kept NumPy's bytes in a str, which only this encoding leaves as they are.
            kwargs["encoding"] = "latin1"
            result = read()
        if not admission.has_stand_ins:
            return result
        del result
        admission.is_rehearsal = False
        return read()
    finally:
        _admission.reset(outer)


@rule(_Pickler, "reducer_override", own_calls=True)
def _reduce(modern: Function, self: _Pickler, obj: Any) -> Any:
    return modern(self, plain(obj) if isinstance(obj, Marked) else obj)


@rule(_Wary, "find_class", own_calls=True)
def _find_class(modern: Function, self: _Wary, module: str, name: str) -> Any:
    try:
        return modern(self, module, name)
    except UnpicklingError:
        # An import runs code too, so a file can't ask for that of just any module.
        is_known = module in (*sys.modules, "__builtin__") or _names.is_torch(module, name)
        if (admission := _admission.get()) is None or not (is_known or _is_own(module)):
            raise
        found = _Trusting.find_class(self, module, name)
        if found is getattr:
            return lambda owner, name: _attribute(admission, owner, name)
        if found is gotensor:  # Operators are pickled as theirs.
            return _OPERATORS
        if found in (partial, getLogger) or _is_part_of_a_model(found):
            return found
        if isinstance(found, FunctionType) and _is_own(found.__module__):
            return admission.held(found)
        raise


_OPERATORS = object()


def _attribute(admission: _Admission, owner: Any, name: str) -> Any:
    """Serves as `getattr`, by which a pickle names a method, an inner class or an operator."""
    cls = owner if isinstance(owner, type) else type(owner)
    if owner is _OPERATORS and _is_operator(found := getattr(gotensor, name, None)):
        return found
    if not name.startswith("__") and (_is_part_of_a_model(cls) or issubclass(cls, _C.Tensor)):
        found = getattr(owner, name)
        if _is_part_of_a_model(found):
            return found
        if isinstance(found, MethodType | FunctionType) and _is_for_models(found):
            return admission.held(found)
    raise _allowed.refusal(f"names the attribute {name} of a {cls.__name__}")


def _is_for_models(method: Any) -> bool:
    """A program's class may inherit methods from any library, which a file isn't to reach."""
    home = own_name(method.__module__)
    return home.partition(".")[0] == "gotensor" or _is_own(home)


@rule(_Wary, "check_build", own_calls=True)
def _check_build(modern: Function, self: _Wary) -> None:
    modern(self)
    target, state = self.stack[-2:]
    # With arguments of the file's choice, the program's own code could be made to do anything.
    if isinstance(target, partial) and not _is_built_in(state[0]):
        raise _allowed.refusal("holds a partial call of the program's own code")


def _is_operator(found: Any) -> bool:
    name = getattr(found, "__name__", "")
    homes = (nn.functional, nn.init)
    is_listed = any(name in home.__all__ and getattr(home, name) is found for home in homes)
    # A method of Tensor by that name tells an operator from `load` and its like.
    is_public = name[:1] != "_" and hasattr(_C.Tensor, name)
    return is_listed or (is_public and found in (getattr(gotensor, name, 0), getattr(_C, name, 0)))


def _is_built_in(found: Any) -> bool:
    if not isinstance(found, type):
        return callable(found) and _is_operator(found)
    return issubclass(found, nn.Module) and not _is_own(found.__module__)


def _is_part_of_a_model(found: Any) -> bool:
    if not isinstance(found, type):
        return found is _names._no_backend or _is_built_in(found)
    is_transform = own_name(found.__module__).startswith(_TRANSFORMS)
    return issubclass(found, _TRAINING + _HOOKS) or is_transform or _is_own(found.__module__)


def _is_own(module: str) -> bool:
    """Whether a module is one of the program's, and not Python's or an installed one."""
    package = own_name(module).partition(".")[0]
    if package in ("__main__", "__mp_main__"):
        return True
    if package in ("gotensor", *sys.stdlib_module_names) or (spec := find_spec(package)) is None:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return not any(is_installed(f"{place}/") for place in places)
