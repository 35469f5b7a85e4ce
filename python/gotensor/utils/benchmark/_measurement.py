"""What was timed, and how long it took."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from textwrap import indent
from typing import Any

# A spread of more than this share of the median is worth a warning.
_NOISY = 0.1
_UNITS = {"ns": "nanosecond", "us": "microsecond", "ms": "millisecond", "s": "second"}
# The shortest block of runs that counts as an independent sample, in seconds.
_SHORTEST_SAMPLE = 25e-3


def select_unit(t: float) -> tuple[str, float]:
    """The unit that suits a time in seconds, and its length."""
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    return next((unit for unit in units if t >= unit[1]), ("ns", 1e-9))


def unit_to_english(u: str) -> str:
    """The full name of a unit."""
    return _UNITS[u]


def trim_sigfig(x: float, n: int) -> float:
    """A number rounded to n significant figures."""
    return float(f"{x:.{n - 1}e}")


def ordered_unique(elements: Iterable[Any]) -> list[Any]:
    """The distinct elements, in the order in which they first come."""
    return list(dict.fromkeys(elements))


@dataclass(frozen=True)
class TaskSpec:
    """The code that a Timer runs, and its labels."""

    stmt: str
    setup: str
    global_setup: str = ""
    label: str | None = None
    sub_label: str | None = None
    description: str | None = None
    env: str | None = None
    num_threads: int = 1

    @property
    def title(self) -> str:
        """The label, or else the statement, with any sub-label."""
        name = self.stmt if self.label is None else self.label
        return f"{name}: {self.sub_label}" if self.sub_label else name

    def setup_str(self) -> str:
        """The set-up code under a heading, if there is any."""
        if self.setup in ("", "pass"):
            return ""
        return (
            f"setup:\n{indent(self.setup, '  ')}" if "\n" in self.setup else f"setup: {self.setup}"
        )

    def summarize(self) -> str:
        """The title, description and set-up."""
        return "\n".join(filter(None, (self.title, self.description, self.setup_str())))


@dataclass(repr=False)
class Measurement:
    """The seconds that each block of `number_per_run` runs took. It has its task's fields too."""

    number_per_run: int
    raw_times: list[float]
    task_spec: TaskSpec
    metadata: dict[Any, Any] | None = None

    def __getattr__(self, name: str) -> Any:
        if name in TaskSpec.__dataclass_fields__:
            return getattr(self.task_spec, name)
        raise AttributeError(f"'Measurement' object has no attribute {name!r}")

    @property
    def times(self) -> list[float]:
        """The seconds of one run, in each block."""
        return [time / self.number_per_run for time in self.raw_times]

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    @property
    def mean(self) -> float:
        return statistics.fmean(self.times)

    @property
    def iqr(self) -> float:
        """The interquartile range."""
        first, _, third = self.__quartiles()
        return third - first

    def __quartiles(self) -> list[float]:
        times = self.times
        return statistics.quantiles(times, method="inclusive") if len(times) > 1 else times * 3

    @property
    def significant_figures(self) -> int:
        """How many digits of the median its 90% confidence interval leaves alone, from 1 to 5."""
        times = sorted(self.times)
        middle = times[len(times) // 4 : math.ceil(3 * len(times) / 4)]
        samples = max(min(len(middle), sum(middle) / _SHORTEST_SAMPLE), 0)
        if not (spread := statistics.pstdev(middle)):
            return 1 if len(times) == 1 else 5
        digits = math.log10(self.median * math.sqrt(samples) / (1.645 * spread))
        return min(max(math.floor(digits), 1), 5)

    @property
    def has_warnings(self) -> bool:
        """Whether the times vary so much that something else may have been running."""
        return not self.meets_confidence(_NOISY)

    def meets_confidence(self, threshold: float = _NOISY) -> bool:
        """Whether the interquartile range is less than a share of the median."""
        return self.iqr < threshold * self.median

    @property
    def title(self) -> str:
        return self.task_spec.title

    @property
    def env(self) -> str:
        return "Unspecified env" if self.task_spec.env is None else self.task_spec.env

    @property
    def as_row_name(self) -> str:
        return self.task_spec.sub_label or self.task_spec.stmt or "[Unknown]"

    def __repr__(self) -> str:
        (unit, scale), blocks = select_unit(self.median), len(self.raw_times)
        first, median, third = (f"{time / scale:.2f}" for time in self.__quartiles())
        lines = [f"{'Median: ' * (blocks > 1)}{median} {unit}"]
        if blocks >= 4:
            lines.append(f"IQR:    {self.iqr / scale:.2f} {unit} ({first} to {third})")
        threads = _counted(self.task_spec.num_threads, "thread")
        runs = _counted(self.number_per_run, "run")
        lines.append(f"{_counted(blocks, 'measurement')} of {runs}, {threads}")
        if self.has_warnings:
            lines.append("The times vary widely: the machine may have been busy.")
        return "\n".join([self.task_spec.summarize(), *(f"  {line}" for line in lines)])

    @staticmethod
    def merge(measurements: Iterable[Measurement]) -> list[Measurement]:
        """One measurement for each task, with the times of all of its own."""
        by_task: dict[TaskSpec, list[float]] = {}
        for each in measurements:
            by_task.setdefault(each.task_spec, []).extend(each.times)
        return [Measurement(1, times, task) for task, times in by_task.items()]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
