"""A profile that records some of a loop's steps, as a schedule says."""

import json
import os
import socket
import time
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, Self

from gotensor import _C, cuda
from gotensor.autograd import profiler as _recording
from gotensor.autograd.profiler import EventList, record_function

ProfilerActivity = Enum("ProfilerActivity", "CPU XPU CUDA HPU MTIA PrivateUse1", start=0)
ProfilerAction = Enum("ProfilerAction", "NONE WARMUP RECORD RECORD_AND_SAVE", start=0)

_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


def _default_schedule_fn(step: int) -> ProfilerAction:
    return ProfilerAction.RECORD


class profile:
    """A block, or the time from `start` to `stop`, in which this thread's operators are timed.

    Args:
        activities: With `ProfilerActivity.CUDA`, the work on GPUs is timed too, as by default.
        schedule: Says for each step, which `step` ends, whether to record it. See `schedule`.
        on_trace_ready: Is called with the profile after each run of recorded steps.

    The other arguments are as in `autograd.profiler.profile`.
    """

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[..., Any] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        experimental_config: object = None,
        execution_trace_observer: None = None,
        acc_events: bool = False,
        use_cuda: bool | None = None,
        custom_trace_id_callback: Callable[[], str] | None = None,
        post_processing_timeout_s: float | None = None,
    ) -> None:
        # Asking whether there is a GPU would load NVIDIA's libraries.
        self.activities = set(activities or (ProfilerActivity.CPU, ProfilerActivity.CUDA))
        times_gpus = ProfilerActivity.CUDA in self.activities if use_cuda is None else use_cuda
        self.use_device = "cuda" if times_gpus else None
        self.schedule, self.record_steps = schedule or _default_schedule_fn, schedule is not None
        self.on_trace_ready, self.acc_events = on_trace_ready, acc_events
        self.record_shapes, self.profile_memory = record_shapes, profile_memory
        self.with_stack, self.with_flops, self.with_modules = with_stack, with_flops, with_modules
        self.step_num, self.current_action = 0, self.schedule(0)
        self.profiler: _recording.profile | None = None
        self._is_started = False
        self._step_label = record_function("")
        self._metadata: dict[str, str] = {}
        self._new_trace_id = custom_trace_id_callback or (lambda: os.urandom(16).hex().upper())

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin the present step."""
        self._begin_step()
        self._is_started = True

    def stop(self) -> None:
        """End the present step, and any recording."""
        self._step_label.__exit__()
        self._is_started = False
        self._end_recording()

    def step(self) -> None:
        """End a step, and begin the next."""
        self._step_label.__exit__()
        self.step_num += 1
        last, self.current_action = self.current_action, self.schedule(self.step_num)
        if last == ProfilerAction.RECORD_AND_SAVE or self.current_action not in _RECORDING:
            self._end_recording()
        if self._is_started:
            self._begin_step()

    def toggle_collection_dynamic(
        self, enable: bool, activities: Iterable[ProfilerActivity]
    ) -> None:
        """Pause or resume the recording that is under way, if the CPU is among the activities."""
        if ProfilerActivity.CPU in activities and self.profiler and self.profiler.entered:
            _C._profile_pause(not enable)

    def get_trace_id(self) -> str | None:
        """The name of the latest recording, which its Chrome trace has too."""
        return json.loads(self._metadata.get("trace_id", "null"))

    def _begin_step(self) -> None:
        if self.current_action not in _RECORDING:
            return
        if self.profiler is None or not (self.profiler.entered or self.acc_events):
            self.profiler = _recording.profile(
                use_device=self.use_device,
                record_shapes=self.record_shapes,
                with_flops=self.with_flops,
                profile_memory=self.profile_memory,
                with_stack=self.with_stack,
                acc_events=self.acc_events,
            )
            self.profiler._metadata = self._metadata
            self.add_metadata("trace_id", self._new_trace_id())
        if not self.profiler.entered:
            self.profiler.__enter__()
        if self.record_steps:
            self._step_label = record_function(f"ProfilerStep#{self.step_num}").__enter__()

    def _end_recording(self) -> None:
        if self.profiler is not None and self.profiler.entered:
            self.profiler.__exit__()
            if self.on_trace_ready is not None:
                self.on_trace_ready(self)

    def _recorded(self) -> _recording.profile:
        if self.profiler is None:
            empty = _recording.profile(with_stack=self.with_stack)
            empty._logs.append((0, 0, ()))  # A loop may end before its first active step.
            return empty
        return self.profiler

    def events(self) -> EventList:
        """The events of the last run of recorded steps, or with `acc_events` of all."""
        return self._recorded().function_events

    def key_averages(
        self,
        group_by_input_shape: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """The sum of the events of each name. Its `table` shows them."""
        return self._recorded().key_averages(group_by_input_shape, group_by_stack_n)

    def export_chrome_trace(
        self, path: str | os.PathLike[str], use_python_export: bool = False
    ) -> None:
        """Write the events in the format of chrome://tracing and Perfetto, zipped for a .gz."""
        self._recorded().export_chrome_trace(path)

    def export_stacks(self, path: str, metric: str = "self_cpu_time_total") -> None:
        """Write each event's Python stack and time, in the folded format of flame graphs."""
        self._recorded().export_stacks(path, metric)

    def export_memory_timeline(self, path: str, device: str | None = None) -> None:
        """Raise NotImplementedError."""
        raise NotImplementedError("only each event's memory is kept: see key_averages().table()")

    def add_metadata(self, key: str, value: str) -> None:
        """Give the Chrome trace another entry."""
        self._metadata[key] = json.dumps(value)

    def add_metadata_json(self, key: str, value: str) -> None:
        """Give the Chrome trace another entry, which is written in JSON."""
        self._metadata[key] = json.dumps(json.loads(value))

    preset_metadata_json = add_metadata_json


def kineto_available() -> bool:
    """True. Libraries ask this to learn whether `profile` works."""
    return True


def supported_activities() -> set[ProfilerActivity]:
    """What can be timed here."""
    return {ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * cuda.is_available()}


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


def tensorboard_trace_handler(
    dir_name: str,
    worker_name: str | None = None,
    use_gzip: bool = False,
    use_python_export: bool = False,
) -> Callable[[profile], None]:
    """Return a handler for `on_trace_ready` that writes each Chrome trace into a folder."""

    def write(finished: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        worker = worker_name or f"{socket.gethostname()}_{os.getpid()}"
        name = f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' if use_gzip else ''}"
        finished.export_chrome_trace(os.path.join(dir_name, name))

    return write
