"""Automatic differentiation."""

from __future__ import annotations

from gotensor import _profiling
from gotensor._loading import lazy as _lazy
from gotensor.autograd import graph
from gotensor.autograd._backward import backward, grad
from gotensor.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from gotensor.autograd.function import Function
from gotensor.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled

# The function hides its module, so a later import of that module must find it loaded.
from gotensor.autograd.gradcheck import gradcheck, gradgradcheck
from gotensor.autograd.variable import Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = [
    "Function",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]


def _profiler_enabled() -> bool:
    return _profiling.is_profiled()


def __getattr__(name: str) -> Any:
    if name in ("DeviceType", "ProfilerActivity", "kineto_available"):
        return getattr(_lazy.attribute("gotensor", "profiler"), name)
    return _lazy.attribute(__name__, name)
