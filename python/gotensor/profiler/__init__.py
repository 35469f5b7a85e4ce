"""Where the time and the memory go, operator by operator."""

from gotensor._loading import lazy as _lazy
from gotensor._profiling.events import DeviceType
from gotensor.autograd.profiler import record_function
from gotensor.profiler.profiler import (
    ProfilerAction,
    ProfilerActivity,
    kineto_available,
    profile,
    schedule,
    supported_activities,
    tensorboard_trace_handler,
)

__all__ = [
    "DeviceType",
    "ProfilerAction",
    "ProfilerActivity",
    "kineto_available",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]

__getattr__ = _lazy.getter(__name__)
