"""Private names of `torch` and `torch._C` that programs use all the same."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._loading import lazy as _lazy
from gotensor._tensor import _no_dispatch, overriding
from gotensor._transforms import levels as _levels

DisableTorchFunction = overriding.DisableTorchFunction
DisableTorchFunctionSubclass = overriding.DisableTorchFunctionSubclass
TensorBase = _TensorBase = Tensor
_TensorMeta = type(Tensor)
_disabled_torch_function_impl = overriding.opt_out
_disabled_torch_dispatch_impl = _no_dispatch
_has_torch_function_unary = _has_torch_function_variadic = overriding.is_overridden
_is_torch_function_mode_enabled = overriding.modes_apply
_push_on_torch_function_stack = overriding.push_mode
_pop_torch_function_stack = overriding.pop_mode


def _is_torch_function_enabled() -> bool:
    return overriding.state() == overriding.ENABLED


def _len_torch_function_stack() -> int:
    return len(overriding.thread.modes)


def _get_tracing_state() -> None:
    """Programs ask this to take a path for export, which nothing here needs."""


def _tune_compiler(*settings: object) -> None:
    """There is no TorchScript compiler to tune."""


def _log_api_usage_once(name: str) -> None:
    """Nothing is logged."""


_jit_set_profiling_mode = _jit_set_profiling_executor = _tune_compiler
_jit_override_can_fuse_on_cpu = _jit_override_can_fuse_on_gpu = _tune_compiler
_jit_set_texpr_fuser_enabled = _jit_set_nvfuser_enabled = _tune_compiler
_set_graph_executor_optimize = _tune_compiler


def _shape_as_tensor(input: Tensor) -> Tensor:
    return _C.tensor(input.shape, dtype=_C.int64, device="cpu")


def _softmax_backward_data(grad: Tensor, output: Tensor, dim: int, input_dtype: _C.dtype) -> Tensor:
    return ((grad - (grad * output).sum(dim, keepdim=True)) * output).to(input_dtype)


def _assert(condition: object, message: str) -> Any:
    if overriding.is_overridden(condition):
        return overriding.redirect(_assert, locals())
    if not condition:
        raise AssertionError(message)
    return None


def _get_accelerator() -> _C.device:
    return _C.device("cuda" if _C._cuda_count() else "cpu")


def _get_default_device() -> str:
    return _C.get_default_device().type


def _get_privateuse1_backend_name() -> str:
    return "privateuseone"


def _are_functorch_transforms_active() -> bool:
    return bool(_levels.stack())


def _is_wrapped(tensor: Tensor, *kinds: int) -> bool:
    level = _levels.top((tensor,))
    return level is not None and level.kind in kinds


# Libraries ask whether vmap or a transform like it is at work.
_functorch = SimpleNamespace(
    get_interpreter_stack=lambda: _levels.stack() or None,
    peek_interpreter_stack=lambda: next(reversed(_levels.stack()), None),
    is_batchedtensor=lambda tensor: _is_wrapped(tensor, _levels.VMAP),
    is_gradtrackingtensor=lambda tensor: _is_wrapped(tensor, _levels.GRAD, _levels.JVP),
    is_functorch_wrapped_tensor=lambda t: _is_wrapped(t, _levels.VMAP, _levels.GRAD, _levels.JVP),
    is_legacy_batchedtensor=lambda tensor: False,
)


# PyTorch's profiler needs this for Python stacks, which gotensor's keeps without it.
_profiler = SimpleNamespace(_ExperimentalConfig=SimpleNamespace)


def _len_torch_dispatch_stack() -> int:
    return 0


def __getattr__(name: str) -> Any:
    if name in ("DispatchKey", "DispatchKeySet") or name.startswith(("_AutoDispatch", "_Exclude")):
        return getattr(import_module("gotensor.library._dispatch_keys"), name)
    return _lazy.attribute("gotensor._C", name)
