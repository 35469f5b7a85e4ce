"""`load` reads whole models and the checkpoints of Python 2, and still distrusts a file."""

import sys
import sysconfig
from contextvars import ContextVar
from importlib.util import find_spec
from pickle import UnpicklingError
from site import getusersitepackages
from typing import Any

import gotensor
from gotensor import nn, optim, serialization
from gotensor._launcher.alias import own_name
from gotensor.legacy._rules import Function, rule
from gotensor.legacy._variables import Volatile, plain
from gotensor.nn.modules._hooks import _WrappedHook
from gotensor.nn.utils.prune import BasePruningMethod
from gotensor.nn.utils.spectral_norm import (
    SpectralNorm,
    SpectralNormLoadStateDictPreHook,
    SpectralNormStateDictHook,
)
from gotensor.nn.utils.weight_norm import WeightNorm
from gotensor.serialization import _names
from gotensor.serialization._pickling import _Pickler
from gotensor.serialization._unpickling import _Trusting, _Wary
from gotensor.utils.data import Subset, TensorDataset

_SPECTRAL = (SpectralNorm, SpectralNormLoadStateDictPreHook, SpectralNormStateDictHook)
_HOOKS = (*_SPECTRAL, BasePruningMethod, WeightNorm, _WrappedHook)
_TRAINING = (nn.Module, optim.Optimizer, optim.lr_scheduler.LRScheduler, Subset, TensorDataset)
_admits_models = ContextVar("admits_models", default=False)


@rule((gotensor, serialization), "load")
def _load(modern: Function, f: Any, *args: Any, **kwargs: Any) -> Any:
    start = f.tell() if hasattr(f, "tell") else None
    outer = _admits_models.set(kwargs.get("weights_only") is None)
    try:
        return modern(f, *args, **kwargs)
    except UnicodeDecodeError:
        if "encoding" in kwargs:
            raise
        # Python 2 kept NumPy's bytes in a str, which only this encoding leaves as they are.
        if start is not None:
            f.seek(start)
        return modern(f, *args, encoding="latin1", **kwargs)
    finally:
        _admits_models.reset(outer)


@rule(_Pickler, "reducer_override", own_calls=True)
def _reduce(modern: Function, self: _Pickler, obj: Any) -> Any:
    return modern(self, plain(obj) if type(obj) is Volatile else obj)


@rule(_Wary, "find_class", own_calls=True)
def _find_class(modern: Function, self: _Wary, module: str, name: str) -> Any:
    try:
        return modern(self, module, name)
    except UnpicklingError:
        # An import runs code too, so a file can't ask for that of just any module.
        is_known = module in sys.modules or _names.is_torch(module, name) or _is_own(module)
        if _admits_models.get() and is_known:
            found = _Trusting.find_class(self, module, name)
            if _is_part_of_a_model(found):
                return found
        raise


def _is_part_of_a_model(found: Any) -> bool:
    if isinstance(found, type):
        return issubclass(found, _TRAINING + _HOOKS) or _is_own(found.__module__)
    functions = (getattr(nn.functional, name) for name in nn.functional.__all__)
    return any(found is function for function in (*functions, _names._no_backend))


def _is_own(module: str) -> bool:
    """Whether a module is one of the program's, and not Python's or an installed one."""
    package = own_name(module).partition(".")[0]
    if package in ("__main__", "__mp_main__"):
        return True
    if package in ("gotensor", *sys.stdlib_module_names) or (spec := find_spec(package)) is None:
        return False
    places = list(spec.submodule_search_locations or [spec.origin or ""])
    installed = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), getusersitepackages())
    return not any(place.startswith(installed) or "-packages/" in place for place in places)
