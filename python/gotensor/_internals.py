"""Private names of `torch` and `torch._C` that programs use all the same."""

from gotensor import _C
from gotensor._C import Tensor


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


def _assert(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)
