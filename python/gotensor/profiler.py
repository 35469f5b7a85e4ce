"""The profiler's interface. A profile can be set up, but starting it raises NotImplementedError."""

from collections.abc import Callable
from enum import Enum
from typing import Any, NoReturn

from gotensor._errors import refusing
from gotensor.autograd.profiler import record_function

__all__ = [
    "ProfilerAction",
    "ProfilerActivity",
    "kineto_available",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]

_REASON = "gotensor has no profiler: turn profiling off, or use Python's cProfile"

ProfilerActivity = Enum("ProfilerActivity", "CPU XPU CUDA HPU MTIA PrivateUse1", start=0)
ProfilerAction = Enum("ProfilerAction", "NONE WARMUP RECORD RECORD_AND_SAVE", start=0)


class profile:
    """A profile, which programs often make before they know whether they will start it."""

    def __init__(self, **options: Any) -> None:
        pass

    start = __enter__ = refusing("profiler.profile", _REASON)

    def step(self) -> None:
        """Do nothing, as for any profile that hasn't started."""

    def __exit__(self, *exception: object) -> None:
        pass


def kineto_available() -> bool:
    """Whether PyTorch's tracing library is in use."""
    return False


def supported_activities() -> set[ProfilerActivity]:
    """What can be recorded, which is nothing."""
    return set()


def schedule(
    *,
    wait: int,
    warmup: int,
    active: int,
    repeat: int = 0,
    skip_first: int = 0,
    skip_first_wait: int = 0,
) -> Callable[[int], ProfilerAction]:
    """Return a function from a step's number to its part in a cycle of the three phases."""
    if min(wait, warmup, active - 1, repeat, skip_first) < 0:
        raise AssertionError("schedule: active must be positive, and the others 0 or more")

    def action(step: int) -> ProfilerAction:
        cycle = wait + warmup + active
        done, place = divmod(step - skip_first + (wait if skip_first_wait else 0), cycle)
        if step < skip_first or place < wait or 0 < repeat <= done:
            return ProfilerAction.NONE
        if place < wait + warmup:
            return ProfilerAction.WARMUP
        return ProfilerAction.RECORD if place < cycle - 1 else ProfilerAction.RECORD_AND_SAVE

    return action


def tensorboard_trace_handler(dir_name: str, *args: Any, **options: Any) -> Callable[..., NoReturn]:
    """Return a handler for `on_trace_ready`. No trace ever is."""
    return refusing("profiler.tensorboard_trace_handler", _REASON)
