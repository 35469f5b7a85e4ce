"""The events of a profile, and their sums. Times are in microseconds, and memory in bytes."""

from __future__ import annotations

from enum import Enum
from math import prod
from typing import Any, NamedTuple, Self

DeviceType = Enum("DeviceType", "CPU CUDA", start=0)

OPERATOR, NODE, LABEL = KINDS = ("cpu_op", "backward", "user_annotation")


class Span(NamedTuple):
    """An entry of the log. Its times are in nanoseconds, and `gpu` is -1 if it has none there."""

    name: str
    shapes: tuple[tuple[int, ...], ...]
    result: tuple[int, ...]
    kind: int
    start: int
    end: int
    stack: int
    host_bytes: int
    gpu_bytes: int
    gpu: int
    gpu_start: int
    gpu_end: int

    def later_by(self, delay: int) -> Span:
        times = ("start", "end", "gpu_start", "gpu_end")
        return (
            self._replace(**{name: getattr(self, name) + delay for name in times})
            if delay
            else self
        )


class Interval(NamedTuple):
    """A stretch of time."""

    start: float
    end: float

    def elapsed_us(self) -> float:
        return self.end - self.start


class _Figures:
    """What an event and a sum of events both have."""

    count: int
    cpu_time_total: float
    self_cpu_time_total: float
    device_time_total: float
    self_device_time_total: float

    device_type = DeviceType.CPU
    node_id = -1
    overload_name = ""
    is_async = is_remote = is_legacy = False

    @property
    def cpu_time(self) -> float:
        return self.cpu_time_total / max(self.count, 1)

    @property
    def device_time(self) -> float:
        return self.device_time_total / max(self.count, 1)

    @property
    def cpu_time_str(self) -> str:
        return format_time(self.cpu_time)

    @property
    def cpu_time_total_str(self) -> str:
        return format_time(self.cpu_time_total)

    @property
    def self_cpu_time_total_str(self) -> str:
        return format_time(self.self_cpu_time_total)

    @property
    def device_time_str(self) -> str:
        return format_time(self.device_time)

    @property
    def device_time_total_str(self) -> str:
        return format_time(self.device_time_total)

    @property
    def self_device_time_total_str(self) -> str:
        return format_time(self.self_device_time_total)

    def __getattr__(self, name: str) -> Any:
        for kind in ("cuda", "xpu"):  # Programs put their device's name in `sort_by`.
            if kind in name:
                return getattr(self, name.replace(kind, "device"))
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def format_time(time: float, unit: str | None = None) -> str:
    unit = unit or ("s" if time >= 1e6 else "ms" if time >= 1e3 else "us")
    return f"{time / {'s': 1e6, 'ms': 1e3, 'us': 1}[unit]:.3f}{unit}"


class FunctionEvent(_Figures):
    """One call of an operator, backward step or labelled block. A `self_` figure leaves out the
    events inside it."""

    count = 1

    def __init__(
        self, id: int, name: str, thread: int, start_us: float, end_us: float, **details: Any
    ) -> None:
        """Each of the details sets the attribute of its name."""
        self.id, self.thread, self.kind, self.is_user_annotation = id, thread, OPERATOR, False
        self.name = "ProfilerStep*" if name.startswith("ProfilerStep#") else name
        self.trace_name, self.time_range = name, Interval(start_us, end_us)
        self.device_index, self.device_range = -1, Interval(0, 0)
        self.cpu_memory_usage = self.device_memory_usage = 0
        self.cpu_parent: FunctionEvent | None = None
        self.cpu_children: list[FunctionEvent] = []
        self.input_shapes: list[list[int]] = []
        self.stack: list[str] = []
        self.flops = 0
        vars(self).update(details)

    @classmethod
    def _of(cls, span: Span, number: int, thread: int) -> Self:
        event = cls(number, span.name, thread, span.start / 1e3, span.end / 1e3)
        event.kind, event.is_user_annotation = KINDS[span.kind], KINDS[span.kind] == LABEL
        event.device_index = span.gpu
        event.device_range = Interval(span.gpu_start / 1e3, span.gpu_end / 1e3)
        event.cpu_memory_usage, event.device_memory_usage = span.host_bytes, span.gpu_bytes
        return event

    @property
    def key(self) -> str:
        return self.name

    def _own(self, figure: str) -> Any:
        return getattr(self, figure) - sum(getattr(child, figure) for child in self.cpu_children)

    @property
    def cpu_time_total(self) -> float:  # type: ignore[override]
        return self.time_range.elapsed_us()

    @property
    def self_cpu_time_total(self) -> float:  # type: ignore[override]
        return max(self._own("cpu_time_total"), 0.0)

    @property
    def device_time_total(self) -> float:  # type: ignore[override]
        if self.device_index >= 0:
            return self.device_range.elapsed_us()
        return sum(child.device_time_total for child in self.cpu_children)

    @property
    def self_device_time_total(self) -> float:  # type: ignore[override]
        return max(self._own("device_time_total"), 0.0)

    @property
    def self_cpu_memory_usage(self) -> int:
        return self._own("cpu_memory_usage")

    @property
    def self_device_memory_usage(self) -> int:
        return self._own("device_memory_usage")

    def __repr__(self) -> str:
        return (
            f"<FunctionEvent id={self.id} name={self.name} cpu_time={self.cpu_time_str} "
            f"start_us={self.time_range.start} end_us={self.time_range.end} "
            f"cpu_children={[child.id for child in self.cpu_children]} "
            f"input_shapes={self.input_shapes} cpu_memory_usage={self.cpu_memory_usage}>"
        )


class FunctionEventAvg(_Figures):
    """The sum of some events."""

    def __init__(self) -> None:
        self.key = ""
        self.input_shapes: Any = ""
        self.stack: list[str] = []
        self.is_user_annotation = False
        self.count = self.flops = 0
        self.cpu_time_total = self.self_cpu_time_total = 0.0
        self.device_time_total = self.self_device_time_total = 0.0
        self.cpu_memory_usage = self.self_cpu_memory_usage = 0
        self.device_memory_usage = self.self_device_memory_usage = 0

    def add(self, other: Any) -> Self:
        """Add an event, or another sum."""
        if not self.count:
            self.key, self.is_user_annotation = other.key, other.is_user_annotation
        totals = ["cpu_time_total", "device_time_total", "cpu_memory_usage", "device_memory_usage"]
        for figure in ("count", "flops", *totals, *(f"self_{total}" for total in totals)):
            setattr(self, figure, getattr(self, figure) + getattr(other, figure))
        return self

    __iadd__ = add

    def __repr__(self) -> str:
        return (
            f"<FunctionEventAvg key={self.key} self_cpu_time={self.self_cpu_time_total_str} "
            f"cpu_time={self.cpu_time_str} input_shapes={self.input_shapes} "
            f"cpu_memory_usage={self.cpu_memory_usage}>"
        )


def flops_of(span: Span) -> int:
    """The operations of a product, a 2-d convolution, `add` or `mul`, as PyTorch counts them."""
    name, results = span.name.removeprefix("aten::"), prod(span.result)
    if name in ("mm", "bmm", "addmm", "baddbmm"):
        return 2 * results * span.shapes[0 if name in ("mm", "bmm") else 1][-1]
    if name == "conv2d":
        return 2 * results * prod(span.shapes[1][1:])
    return prod(span.shapes[0]) if name in ("add", "mul") else 0


def nest(events: list[FunctionEvent]) -> None:
    """Link each event, in the order of their starts, to the innermost one that it lies in."""
    around: list[FunctionEvent] = []
    for event in events:
        while around and around[-1].time_range.end < event.time_range.end:
            around.pop()
        if around:
            event.cpu_parent = around[-1]
            around[-1].cpu_children.append(event)
        around.append(event)
