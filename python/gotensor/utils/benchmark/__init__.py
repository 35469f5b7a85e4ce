"""Timing of short pieces of code, and tables that compare the results."""

from gotensor._loading import lazy as _lazy
from gotensor.utils.benchmark._compare import Compare
from gotensor.utils.benchmark._measurement import (
    Measurement,
    TaskSpec,
    ordered_unique,
    select_unit,
    trim_sigfig,
    unit_to_english,
)
from gotensor.utils.benchmark._timer import Language, Timer, set_torch_threads, timer

__all__ = [
    "Compare",
    "Language",
    "Measurement",
    "TaskSpec",
    "Timer",
    "ordered_unique",
    "select_unit",
    "set_torch_threads",
    "timer",
    "trim_sigfig",
    "unit_to_english",
]

__getattr__ = _lazy.getter(__name__)
