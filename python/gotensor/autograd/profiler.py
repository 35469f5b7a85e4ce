"""Records the operators and backward steps that a thread runs. `profiler` adds schedules."""

import json
import os
import sys
import threading
import time
from contextlib import ContextDecorator
from typing import Any, Self

from gotensor import _C, _profiling
from gotensor._loading import lazy as _lazy
from gotensor._profiling import events as _events
from gotensor._profiling.event_list import EventList
from gotensor._profiling.events import FunctionEvent, FunctionEventAvg

__all__ = ["EventList", "FunctionEvent", "emit_itt", "emit_nvtx", "profile", "record_function"]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _stop_in_child() -> None:
    """A forked child, such as a loader's worker, would fill a log that nothing reads."""
    if _profiling.is_profiled():
        _C._profile_stop(True)
    _profiling.threads.clear()


os.register_at_fork(after_in_child=_stop_in_child)


class record_function(ContextDecorator):
    """Label a block, or the calls of a function, in any profile that is running."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args
        self._span = -1

    def _recreate_cm(self) -> Self:
        return type(self)(self.name, self.args)  # A function may call itself.

    def __enter__(self) -> Self:
        if _profiling.threads:
            self._span = _C._profile_open(self.name)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._span >= 0:
            _C._profile_close(self._span)
            self._span = -1


class profile:
    """A block whose operators, backward steps and labels are timed.

    Args:
        enabled: If false, the block just runs.
        use_device: "cuda" also times the work on GPUs, with events. `use_cuda` is its old name.
        record_shapes: Keep the shapes of each operator's arguments.
        with_flops: Count the operations of products and 2-d convolutions.
        profile_memory: Keep how much each event changed the memory that tensors take.
        with_stack: Keep the program's Python stack for each event.
        acc_events: Keep the events of earlier blocks, if the profile is entered again.
    """

    def __init__(
        self,
        enabled: bool = True,
        *,
        use_cuda: bool = False,
        use_device: str | None = None,
        record_shapes: bool = False,
        with_flops: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_modules: bool = False,
        use_kineto: bool = False,
        use_cpu: bool = True,
        experimental_config: object = None,
        acc_events: bool = False,
        custom_trace_id_callback: object = None,
        post_processing_timeout_s: float | None = None,
        activity_filters: object = None,
    ) -> None:
        self.enabled, self.use_device = enabled, "cuda" if use_cuda else use_device
        self.record_shapes, self.with_flops = record_shapes or with_flops, with_flops
        self.profile_memory, self.with_stack = profile_memory, with_stack
        self.acc_events, self.entered = acc_events, False
        # For each block: its thread, its start in nanoseconds, and its spans.
        self._logs: list[tuple[int, int, tuple[Any, ...]]] = []
        self._stacks: dict[tuple[str, ...], int] = {}
        self._events: EventList | None = None
        self._metadata: dict[str, str] = {}

    def __enter__(self) -> Self | None:
        if not self.enabled:
            return None
        stack = self._number_stack if self.with_stack else None
        self._process, self._began = os.getpid(), time.perf_counter_ns()
        _C._profile_start(bool(self.profile_memory), self.use_device == "cuda", stack)
        _profiling.threads.add(threading.get_ident())
        self.entered = True
        if not self.acc_events:
            self._logs = []
        return self

    def __exit__(self, *exception: object) -> None:
        if self.entered and self._process == os.getpid():
            self._logs.append((threading.get_native_id(), self._began, _C._profile_stop()))
            _profiling.threads.discard(threading.get_ident())
            self.entered, self._events = False, None

    def _number_stack(self) -> int:
        frames, frame = [], sys._getframe().f_back
        while frame is not None:
            code = frame.f_code
            if not code.co_filename.startswith(_PACKAGE):
                frames.append(f"{code.co_filename}({frame.f_lineno}): {code.co_name}")
            frame = frame.f_back
        return self._stacks.setdefault(tuple(frames), len(self._stacks))

    @property
    def function_events(self) -> EventList:
        """The events, in the order of their starts."""
        if self.entered or not self._logs:
            raise RuntimeError("the profile has no events until its block has ended")
        if self._events is None:
            events: list[FunctionEvent] = []
            for thread, began, log in self._logs:
                events += self._events_of(log, thread, began - self._logs[0][1], len(events))
            memory, flops = self.profile_memory, self.with_flops
            self._events = EventList(
                events, use_device=self.use_device, profile_memory=memory, with_flops=flops
            )
        return self._events

    def _events_of(
        self, log: tuple[Any, ...], thread: int, delay: int, first: int
    ) -> list[FunctionEvent]:
        events: list[FunctionEvent] = []
        stacks = list(self._stacks)
        for name, shapes, result, numbers in log:
            span = _events.Span(name, shapes, result, *numbers).later_by(delay)
            if _events.KINDS[span.kind] == _events.NODE:
                # PyTorch has two events for a backward step.
                name = "torch::autograd::AccumulateGrad" if name == "AccumulateGrad" else name
                outer = span._replace(name=f"autograd::engine::evaluate_function: {name}", gpu=-1)
                events.append(FunctionEvent._of(outer, first + len(events), thread))
                span = span._replace(name=name)
            event = FunctionEvent._of(span, first + len(events), thread)
            if self.record_shapes:
                event.input_shapes = [list(shape) for shape in shapes]
            if self.with_flops and event.kind == _events.OPERATOR:
                event.flops = _events.flops_of(span)
            if span.stack >= 0:
                event.stack = list(stacks[span.stack])
            events.append(event)
        _events.nest(events)
        return events

    def __str__(self) -> str:
        is_finished = self._logs and not self.entered
        return self.table() if is_finished else "<unfinished torch.autograd.profile>"

    def table(self, *args: Any, **options: Any) -> str:
        """See `EventList.table`."""
        return self.function_events.table(*args, **options)

    def key_averages(
        self,
        group_by_input_shape: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """See `EventList.key_averages`."""
        return self.function_events.key_averages(group_by_input_shape, group_by_stack_n)

    def total_average(self) -> FunctionEventAvg:
        """The sum of all the events."""
        return self.function_events.total_average()

    @property
    def self_cpu_time_total(self) -> float:
        """The time that all the events took, in microseconds."""
        return self.function_events.self_cpu_time_total

    def export_chrome_trace(
        self,
        path: str | os.PathLike[str],
        metadata: dict[str, str] | None = None,
        use_python_export: bool = False,
    ) -> None:
        """See `EventList.export_chrome_trace`. The values of `metadata` are written in JSON."""
        entries = self._metadata | (metadata or {})
        decoded = {key: json.loads(text) for key, text in entries.items()}
        self.function_events.export_chrome_trace(path, decoded)

    def export_stacks(self, path: str, metric: str = "self_cpu_time_total") -> None:
        """See `EventList.export_stacks`."""
        if not self.with_stack:
            raise AssertionError("export_stacks needs a profile with with_stack=True")
        self.function_events.export_stacks(path, metric)


class emit_nvtx:
    """A block that runs if `enabled` is false. Labels for other profilers can't be emitted."""

    def __init__(self, enabled: bool = True, record_shapes: bool = False) -> None:
        self.enabled = enabled

    def __enter__(self) -> None:
        if self.enabled:
            raise NotImplementedError("gotensor emits no labels for other profilers: use its own")

    def __exit__(self, *exception: object) -> None:
        pass


emit_itt = emit_nvtx

__getattr__ = _lazy.getter(__name__)
