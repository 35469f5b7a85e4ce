"""A list of events, and the forms in which it is shown: a table, a Chrome trace and stacks."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from gotensor._profiling.events import LABEL, FunctionEventAvg, format_time

_Path = str | os.PathLike[str]
# A heading, a width, and the function that writes an event's cell.
_Column = tuple[str, int, Callable[[Any], object]]

_WIDTH = 12
# In a Chrome trace each GPU is a thread. Perfetto would take thread 0 for the main one.
_FIRST_GPU_LANE = 1 << 30


def _format_bytes(count: int) -> str:
    for power, unit in ((30, "GB"), (20, "MB"), (10, "KB")):
        if abs(count) >= 1 << power:
            return f"{count / (1 << power):.2f} {unit}"
    return f"{count} B"


def _share(part: float, whole: float) -> str:
    return f"{100 * part / whole:.2f}%" if whole else "NaN"


def _fit(cell: object, width: int) -> str:
    text = str(cell)
    return f"{text if len(text) <= width else text[: width - 3] + '...':>{width}}  "


class EventList(list[Any]):
    """A profile's events, or their sums."""

    def __init__(
        self,
        events: Iterable[Any] = (),
        *,
        use_device: str | None = None,
        profile_memory: bool = False,
        with_flops: bool = False,
    ) -> None:
        super().__init__(events)
        self._options: dict[str, Any] = {
            "use_device": use_device,
            "profile_memory": profile_memory,
            "with_flops": with_flops,
        }

    def __str__(self) -> str:
        return self.table()

    @property
    def self_cpu_time_total(self) -> float:
        """The time that all the events took, in microseconds."""
        return sum(event.self_cpu_time_total for event in self)

    def key_averages(
        self,
        group_by_input_shapes: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> "EventList":
        """The sum of the events of each name, and optionally of each set of shapes and stack."""
        sums: dict[object, FunctionEventAvg] = defaultdict(FunctionEventAvg)
        for event in self:
            shapes = event.input_shapes if group_by_input_shapes else ""
            stack = event.stack[:group_by_stack_n]
            total = sums[event.key, str(shapes), *stack].add(event)
            total.input_shapes, total.stack = shapes, stack
        return EventList(sums.values(), **self._options)

    def total_average(self) -> FunctionEventAvg:
        """The sum of all the events."""
        total = FunctionEventAvg()
        for event in self:
            total.add(event)
        total.key = "Total"
        return total

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int | None = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int | None = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """The events as text, with the largest of the attribute `sort_by` first.

        A `row_limit` of -1 shows all. `time_unit` is "s", "ms", "us", or None to suit each time.
        """
        if not self:
            return ""
        rows = [e for e in self if not (top_level_events_only and getattr(e, "cpu_parent", None))]
        if sort_by is not None:
            rows.sort(key=lambda event: getattr(event, sort_by), reverse=True)
        rows = rows if row_limit < 0 else rows[:row_limit]

        def text_column(heading: str, most: int | None, cell: Callable[[Any], str]) -> _Column:
            width = max(len(heading), *(len(cell(event)) + 4 for event in self))
            return heading, min(width, most or width), cell

        device_time = sum(event.self_device_time_total for event in self)
        columns = [text_column("Name", max_name_column_width, lambda event: event.key)]
        columns += self._figure_columns(device_time, time_unit)
        if any(event.input_shapes for event in self):
            most = max_shapes_column_width
            columns.append(text_column("Input Shapes", most, lambda e: str(e.input_shapes)))
        if self._options["with_flops"] and any(event.flops for event in self):
            columns.append(self._flops_column())
        if any(event.stack for event in self):
            most = max_src_column_width
            columns.append(text_column("Source Location", most, lambda e: "".join(e.stack[:1])))

        rule = "".join("-" * width + "  " for _, width, _ in columns)
        lines = [] if header is None else ["=" * len(rule), header]
        lines += [rule, "".join(_fit(heading, width) for heading, width, _ in columns), rule]
        for event in rows:
            lines.append("".join(_fit(cell(event), width) for _, width, cell in columns))
            lines += [_fit(frame, columns[-1][1]).rjust(len(rule)) for frame in event.stack[1:]]
        lines += [rule, f"Self CPU time total: {format_time(self.self_cpu_time_total, time_unit)}"]
        if device_time:
            lines.append(f"Self CUDA time total: {format_time(device_time, time_unit)}")
        return "\n".join(lines) + "\n"

    def _figure_columns(self, device_time: float, unit: str | None) -> list[_Column]:
        host_time = self.self_cpu_time_total
        cells: dict[str, Callable[[Any], object]] = {
            "Self CPU %": lambda e: _share(e.self_cpu_time_total, host_time),
            "Self CPU": lambda e: format_time(e.self_cpu_time_total, unit),
            "CPU total %": lambda e: _share(e.cpu_time_total, host_time),
            "CPU total": lambda e: format_time(e.cpu_time_total, unit),
            "CPU time avg": lambda e: format_time(e.cpu_time, unit),
        }
        if device_time:
            cells["Self CUDA"] = lambda e: format_time(e.self_device_time_total, unit)
            cells["Self CUDA %"] = lambda e: _share(e.self_device_time_total, device_time)
            cells["CUDA total"] = lambda e: format_time(e.device_time_total, unit)
            cells["CUDA time avg"] = lambda e: format_time(e.device_time, unit)
        if self._options["profile_memory"]:
            cells["CPU Mem"] = lambda e: _format_bytes(e.cpu_memory_usage)
            cells["Self CPU Mem"] = lambda e: _format_bytes(e.self_cpu_memory_usage)
        if any(event.device_memory_usage for event in self):
            cells["CUDA Mem"] = lambda e: _format_bytes(e.device_memory_usage)
            cells["Self CUDA Mem"] = lambda e: _format_bytes(e.self_device_memory_usage)
        cells["# of Calls"] = lambda e: e.count
        return [(heading, max(_WIDTH, len(heading)), cell) for heading, cell in cells.items()]

    def _flops_column(self) -> _Column:
        least = min(event.flops for event in self if event.flops)
        power = min((len(str(least)) - 1) // 3, 5)
        heading = f"Total {' KMGTP'[power].strip()}FLOPs"
        return heading, _WIDTH, lambda e: f"{e.flops / 1000**power:.3f}" if e.flops else "--"

    def export_chrome_trace(self, path: _Path, metadata: dict[str, Any] | None = None) -> None:
        """Write the events in the format of chrome://tracing and Perfetto, zipped for a .gz."""
        process, marks = os.getpid(), []
        for event in self:
            details = {"External id": event.id}
            if event.input_shapes:
                details["Input Dims"] = event.input_shapes
            if self._options["profile_memory"]:
                details["Bytes"] = event.cpu_memory_usage + event.device_memory_usage
            if event.stack:
                details["Call stack"] = ";".join(event.stack)
            places = [(LABEL if event.kind == LABEL else "cpu_op", event.thread, event.time_range)]
            if event.device_index >= 0:
                places.append(("kernel", _FIRST_GPU_LANE + event.device_index, event.device_range))
            for category, lane, times in places:
                timing = {"ts": round(times.start, 3), "dur": round(times.elapsed_us(), 3)}
                named = {"ph": "X", "cat": category, "name": event.trace_name, "args": details}
                marks.append({**named, "pid": process, "tid": lane, **timing})
        lanes = {
            lane: f"GPU {lane - _FIRST_GPU_LANE}" if lane >= _FIRST_GPU_LANE else "thread"
            for lane in {mark["tid"] for mark in marks}
        }
        names = [
            ("process_name", process, "python"),
            *(("thread_name", *each) for each in lanes.items()),
        ]
        marks += [
            {"ph": "M", "name": what, "pid": process, "tid": lane, "args": {"name": name}}
            for what, lane, name in names
        ]
        trace = {"schemaVersion": 1, "displayTimeUnit": "ms", **(metadata or {})}
        opener: Any = open
        if os.fspath(path).endswith(".gz"):
            from gzip import open as opener
        with opener(path, "wt", encoding="utf-8") as file:
            json.dump({**trace, "traceEvents": marks}, file)

    def supported_export_stacks_metrics(self) -> list[str]:
        """What `export_stacks` can weigh the stacks by."""
        return [f"self_{device}_time_total" for device in ("cpu", "cuda", "device")]

    def export_stacks(self, path: _Path, metric: str) -> None:
        """Write each event's Python stack and time, in the folded format of flame graphs."""
        if metric not in self.supported_export_stacks_metrics():
            raise ValueError(f"the metric must be one of {self.supported_export_stacks_metrics()}")
        one_word = str.maketrans(" ;\t\n", "____")
        with open(path, "w", encoding="utf-8") as file:
            for event in self:
                if event.stack and (time := int(getattr(event, metric))):
                    frames = [*reversed(event.stack), event.name]
                    file.write(f"{';'.join(each.translate(one_word) for each in frames)} {time}\n")
