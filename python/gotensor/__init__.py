"""Tensors with automatic differentiation, on the CPU and on CUDA, behind PyTorch's interface."""

# ruff: noqa: E402, F403

from __future__ import annotations

from gotensor._loading.extension import _C as _C  # isort: split

TYPE_CHECKING = False
if TYPE_CHECKING:
    # Of the two functions of this name, a type checker keeps the first.
    from gotensor._tracing.trace import trace as trace


from gotensor._C import *  # type: ignore[no-redef]
from gotensor._loading import fork as _fork
from gotensor._loading import lazy as _lazy
from gotensor._loading import moved as _moved
from gotensor._loading.after_import import after_import as _after_import
from gotensor._tensor import constants as _constants  # It completes the classes of _C.
from gotensor._tensor import legacy_types as _legacy_types
from gotensor._tensor.legacy_types import *
from gotensor._tensor.size import Size as Size
from gotensor.autograd.grad_mode import *
from gotensor.functional import *
from gotensor.random import default_generator as default_generator
from gotensor.random import get_rng_state as get_rng_state
from gotensor.random import initial_seed as initial_seed
from gotensor.random import manual_seed as manual_seed
from gotensor.random import seed as seed
from gotensor.random import set_rng_state as set_rng_state
from gotensor.version import __version__ as __version__

if TYPE_CHECKING:
    from typing import Any

    from gotensor._stubs.lazy_names import *

half, float, double = _C.float16, _C.float32, _C.float64
chalf, cfloat, cdouble = _C.complex32, _C.complex64, _C.complex128
bit, short, int, long = _C.uint1, _C.int16, _C.int32, _C.int64
e, pi = 2.718281828459045, 3.141592653589793
inf = 1e309
nan = inf - inf
newaxis = None
legacy_contiguous_format = _C.contiguous_format

_tensor_classes = set(_C._legacy_types)
globals().update(_legacy_types.types_in(__name__))

# What few programs need at once is imported on first use, which keeps `import gotensor` quick.
# _stubs/lazy_names.pyi tells type checkers of it.
_NAMES_BY_MODULE = {
    "_launcher.alias": "install_as_torch",
    "_tensor.apply": "apply",
    "_interop.asarray": "asarray frombuffer",
    "_C": "_convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo _segment_reduce",
    "_internals": "_assert _shape_as_tensor _softmax_backward_data",
    "_interop": "from_dlpack",
    "_tensor.storages": " ".join(["_storage_classes", *_legacy_types.STORAGE_NAMES.values()]),
    "_tensor.printing": "set_printoptions",
    "_transforms.batching": "vmap",
    "_tracing.recompute": "recompute",
    "_tracing.trace": "trace",
    "_settings": """are_deterministic_algorithms_enabled get_deterministic_debug_mode
        get_device_module get_float32_matmul_precision get_num_interop_threads
        is_deterministic_algorithms_warn_only_enabled set_deterministic_debug_mode
        set_float32_matmul_precision set_flush_denormal set_num_interop_threads
        use_deterministic_algorithms""",
    "_symbolic": """_assert_async _check _check_is_size _check_tensor_all _check_tensor_all_with
        _check_value _check_with cond sym_float sym_int sym_max sym_min sym_not while_loop""",
    "_ops": "ops",
    "cuda.streams": "Event Stream",
    "_tensor.typeinfo": "finfo iinfo",
    "amp": "GradScaler autocast",
    "amp._state": """clear_autocast_cache get_autocast_cpu_dtype get_autocast_dtype
        get_autocast_gpu_dtype is_autocast_cache_enabled is_autocast_cpu_enabled is_autocast_enabled
        set_autocast_cache_enabled set_autocast_dtype set_autocast_enabled""",
    "autograd.anomaly_mode": "is_anomaly_check_nan_enabled is_anomaly_enabled set_anomaly_enabled",
    "compiler": "compile",
    "distributions.dirichlet": "_sample_dirichlet",
    "nn.utils.weight_norm": "norm_except_dim _weight_norm",
    "serialization": "load save",
    "storage": "TypedStorage UntypedStorage",
    "utils.dlpack": "to_dlpack",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
del globals()["trace"]  # The lazy one also takes a function.


def __getattr__(name: str) -> Any:
    from importlib import import_module

    if name == "Storage":
        default = _C.get_default_tensor_type()
        return getattr(
            import_module(default.__module__), _legacy_types.STORAGE_NAMES[default.dtype]
        )
    if name in _HOMES:
        value = globals()[name] = getattr(import_module(f"gotensor.{_HOMES[name]}"), name)
        return value
    if name.startswith("_foreach_"):
        value = globals()[name] = import_module("gotensor._tensor.foreach").function(name)
        return value
    if name == "torch":  # PyTorch imports itself, and programs have come to write `torch.torch`.
        return import_module("gotensor")
    if name in ("__config__", "__future__"):
        return import_module(f"gotensor.{name}")
    return _lazy.attribute(__name__, name)


def _internal(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module 'gotensor._C' has no attribute {name!r}")
    from gotensor import _internals

    return getattr(_internals, name)


vars(_C).update(__getattr__=_internal, __path__=[])


def __dir__() -> list[str]:
    names = {*globals(), *_lazy.submodule_names(__name__), *_HOMES, "Storage"}
    return sorted(names - {"TYPE_CHECKING", "annotations"})


if not TYPE_CHECKING:
    # As in PyTorch, `from gotensor import *` leaves Python's own int, float and bool alone.
    _HIDDEN = {"TYPE_CHECKING", "annotations", "bool", "complex", "float", "int", "random"}
    _STARRED = {
        "Storage", "autograd", "backends", "cuda", "fft", "linalg", "nn", "optim", "return_types",
        "signal", "sparse", "special", "serialization", "storage", "utils", "distributions",
        "testing", "hub", "jit",
    }  # fmt: skip
    __all__ = sorted(
        name for name in {*globals(), *_STARRED, *_HOMES} if name[0] != "_" and name not in _HIDDEN
    )

# Python's own multiprocessing shares tensors too, but is too slow to import for every program.
_after_import("multiprocessing", lambda: __import__("gotensor._interop.sharing"))
_moved.install()
_fork.install()
