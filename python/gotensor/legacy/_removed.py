"""Puts back the names that PyTorch has removed."""

import sys
from collections.abc import Iterable
from functools import partial, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from itertools import accumulate
from types import ModuleType
from typing import Any

import gotensor
from gotensor import _C, nn
from gotensor._C import Tensor
from gotensor._errors import refusing
from gotensor.legacy import _backend, _fourier, _linalg, _releases, _six
from gotensor.legacy._neighbours import is_installed
from gotensor.legacy._rules import BOTH, Function, rule
from gotensor.nn.parallel import _functions as _exchanges
from gotensor.utils.data._utils.collate import _pinned


def _with_out(function: Function) -> Function:
    @wraps(function)
    def call(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        results = function(*args, **kwargs)
        if out is None:
            return results
        pairs = [(out, results)] if isinstance(out, Tensor) else zip(out, results, strict=True)
        for place, result in pairs:
            place.resize_(result.shape).copy_(result)
        return out

    return call


class _CallableTransforms(ModuleType):
    """`torch.fft` was a function before it was a module."""

    __call__ = staticmethod(_fourier.fft)


for _home in (_linalg, _fourier):
    for _name in _home.__all__:
        _function = _with_out(getattr(_home, _name))
        setattr(Tensor, _name, _function)
        if _name != "fft":
            setattr(gotensor, _name, _function)
gotensor.fft.__class__ = _CallableTransforms

Tensor.masked_copy = Tensor.masked_scatter  # type: ignore[attr-defined]
Tensor.masked_copy_ = Tensor.masked_scatter_  # type: ignore[attr-defined]
vars(gotensor)["_six"] = sys.modules["gotensor._six"] = _six


def _zero_gradients(tensors: Any) -> None:
    if not isinstance(tensors, Tensor):
        for each in tensors if isinstance(tensors, Iterable) else ():
            _zero_gradients(each)
    elif tensors.grad is not None:
        tensors.grad.detach_().zero_()


def _called_as_instance(exchange: Any, *defaults: tuple[str, Any]) -> Any:
    """Up to 0.2 an exchange's constructor took the arguments that aren't tensors."""

    def new(cls: type, target: Any, *args: Any, **kwargs: Any) -> Function:
        rest = [kwargs.get(name, default) for name, default in defaults[len(args) :]]
        return partial(exchange.apply, target, *args, *rest)

    return type(exchange.__name__, (), {"__new__": new, "apply": exchange.apply})


_EXCHANGES = {
    "Broadcast": _called_as_instance(_exchanges.Broadcast),
    "Gather": _called_as_instance(_exchanges.Gather, ("dim", 0)),
    "Scatter": _called_as_instance(_exchanges.Scatter, ("chunk_sizes", None), ("dim", 0)),
}
_TORCH_7 = "Torch7's files and C extensions were dropped with PyTorch 1.0"
_LAYER_NAMES = {"Module": nn.Module, "Parameter": nn.Parameter}
_TUPLES = {name: getattr(nn.modules.utils, name) for name in ("_single", "_pair", "_triple")}
# What each module had, if only by importing it. A module that is gone is made anew.
_NAMES: dict[str, dict[str, Any]] = {
    "": {
        "gru_cell": _backend.CELLS["GRUCell"],
        "lstm_cell": _backend.CELLS["LSTMCell"],
        "rnn_relu_cell": _backend.CELLS["RNNReLUCell"],
        "rnn_tanh_cell": _backend.CELLS["RNNTanhCell"],
    },
    "autograd.gradcheck": {"zero_gradients": _zero_gradients},
    "nn._functions": {},
    "nn._functions.rnn": _backend.CELLS,
    "nn.backends": {},
    "nn.backends.thnn": {"backend": _backend.BACKEND},
    "nn.functional": _TUPLES,
    "nn.modules.batchnorm": _LAYER_NAMES,
    "nn.modules.conv": _LAYER_NAMES | _TUPLES,
    "nn.modules.loss": {"Module": nn.Module, "_assert_no_grad": lambda tensor: None},
    "nn.modules.module": _LAYER_NAMES,
    "nn.modules.pooling": _TUPLES,
    "nn.parallel._functions": _EXCHANGES,
    "nn.parallel.scatter_gather": _EXCHANGES,
    "utils.data.dataloader": {
        "_use_shared_memory": False,
        "int_classes": int,
        "numpy_type_map": {
            str(cls.dtype).removeprefix("torch."): cls
            for cls in _C._legacy_types
            if not cls.is_cuda and not cls.is_sparse
        },
        "pin_memory_batch": _pinned,
        "string_classes": _six.string_classes,
    },
    "utils.data.dataset": {"_accumulate": accumulate, "randperm": gotensor.randperm},
    "utils.data.sampler": {"_int_classes": int},
    "utils.ffi": {
        name: refusing(name, _TORCH_7) for name in ("_wrap_function", "create_extension")
    },
    "utils.serialization": {"load_lua": refusing("load_lua", _TORCH_7)},
    "_utils": {"_accumulate": accumulate},
}


def _module(name: str) -> ModuleType:
    if name in sys.modules or find_spec(name):
        return import_module(name)
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
    parent, _, last = name.rpartition(".")
    vars(sys.modules[parent]).setdefault(last, module)
    return module


for _name, _members in _NAMES.items():
    vars(_module(f"gotensor.{_name}".rstrip("."))).update(_members)
nn.Module._backend = _backend.BACKEND  # type: ignore[attr-defined]

# `torch.tensor` was a module too. An import of a name that is listed leaves the function in place.
sys.modules["gotensor.tensor"] = module_from_spec(ModuleSpec("gotensor.tensor", None))
vars(sys.modules["gotensor.tensor"]).update(Tensor=Tensor, _TensorBase=Tensor)


class _WithOldVersion(ModuleType):
    """Programs for several releases choose their way by `torch.__version__`."""

    @property
    def __version__(self) -> Any:
        is_program = not is_installed(sys._getframe(1).f_code.co_filename)
        if is_program and _releases.chosen.source != "guess":
            return _releases.VERSIONS[_releases.chosen.release]
        return vars(self)["__version__"]

    @__version__.setter
    def __version__(self, version: Any) -> None:
        vars(self)["__version__"] = version


gotensor.__class__ = _WithOldVersion


@rule(BOTH, "stft")
def _stft(modern: Function, input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return modern(input, *args, **{"return_complex": input.is_complex()} | kwargs)
