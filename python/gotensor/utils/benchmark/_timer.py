"""Runs a statement in blocks, after a warm-up, on a chosen number of threads."""

import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from textwrap import dedent
from typing import Any, NoReturn

import gotensor
from gotensor.utils.benchmark._measurement import Measurement, TaskSpec

_Callback = Callable[[int, float], object] | None
# Reading the clock may take at most this share of a block.
_CLOCK_SHARE = 1e-4


class Language(Enum):
    """What a statement is written in. Only Python can be timed."""

    PYTHON, CPP = range(2)


def timer() -> float:
    """The time in seconds, once the GPU has finished its work."""
    if gotensor.cuda.is_initialized():
        gotensor.cuda.synchronize()
    return time.perf_counter()


@contextmanager
def set_torch_threads(n: int) -> Iterator[None]:
    """Kernels use n threads within the block."""
    outer = gotensor.get_num_threads()
    gotensor.set_num_threads(n)
    try:
        yield
    finally:
        gotensor.set_num_threads(outer)


class Timer:
    """Times `stmt`, which sees `torch`, `globals` and what `setup` defines.

    The labels and `env` say where its measurements go in a `Compare`'s tables.
    """

    def __init__(
        self,
        stmt: str = "pass",
        setup: str = "pass",
        global_setup: str = "",
        timer: Callable[[], float] = timer,
        globals: dict[str, Any] | None = None,
        label: str | None = None,
        sub_label: str | None = None,
        description: str | None = None,
        env: str | None = None,
        num_threads: int = 1,
        language: Language | str = Language.PYTHON,
    ) -> None:
        if language in (Language.CPP, "cpp", "c++"):
            raise NotImplementedError("a Timer can't run C++: gotensor has no C++ interface")
        if language not in (Language.PYTHON, "py", "python"):
            raise ValueError(f"a Timer's language is Python, got {language!r}")
        if not isinstance(stmt, str) or global_setup:
            raise ValueError("a Timer takes its stmt as a string, and global_setup only for C++")
        stmt, setup = (dedent(code).strip("\n").rstrip() for code in (stmt, setup))
        self._timer = timeit.Timer(stmt, setup, timer, {"torch": gotensor} | (globals or {}))
        self._task_spec = TaskSpec(stmt, setup, "", label, sub_label, description, env, num_threads)

    def _timeit(self, number: int) -> float:
        return max(self._timer.timeit(number), 1e-9)

    def timeit(self, number: int = 1000000) -> Measurement:
        """Time one block of so many runs."""
        with set_torch_threads(self._task_spec.num_threads):
            self._timeit(max(number // 100, 2))
            return Measurement(number, [self._timeit(number)], self._task_spec)

    def blocked_autorange(
        self, callback: _Callback = None, min_run_time: float = 0.2
    ) -> Measurement:
        """Time blocks for at least `min_run_time` seconds. `callback` gets their runs and time."""
        return self.__collect(min_run_time, lambda _, total: total >= min_run_time, callback)

    def adaptive_autorange(
        self,
        threshold: float = 0.1,
        *,
        min_run_time: float = 0.01,
        max_run_time: float = 10.0,
        callback: _Callback = None,
    ) -> Measurement:
        """Time blocks until their interquartile range is below a share of their median."""

        def is_enough(so_far: Measurement, total: float) -> bool:
            may_stop = total >= min_run_time and len(so_far.raw_times) > 3
            return total > max_run_time or (may_stop and so_far.meets_confidence(threshold))

        return self.__collect(0.05, is_enough, callback)

    def __block_size(self, longest: float) -> int:
        """A power of ten of runs that outweighs the clock. Finding it is the warm-up."""
        clock, number = sorted(self._timeit(0) for _ in range(5))[2], 1
        while (taken := self._timeit(number)) <= longest and number < 10**9:
            if clock <= _CLOCK_SHARE * taken and taken >= longest / 1000:
                break
            number *= 10
        return number

    def __collect(
        self, longest: float, is_enough: Callable[[Measurement, float], bool], callback: _Callback
    ) -> Measurement:
        with set_torch_threads(self._task_spec.num_threads):
            result, total = Measurement(self.__block_size(longest), [], self._task_spec), 0.0
            while not result.raw_times or not is_enough(result, total):
                result.raw_times.append(taken := self._timeit(result.number_per_run))
                total += taken
                if callback is not None:
                    callback(result.number_per_run, taken)
        return result

    def repeat(self, repeat: int = -1, number: int = -1) -> NoReturn:
        """Raise NotImplementedError, as PyTorch does."""
        raise NotImplementedError("a Timer has no repeat: use blocked_autorange")

    def autorange(self, callback: _Callback = None) -> NoReturn:
        """Raise NotImplementedError, as PyTorch does."""
        raise NotImplementedError("a Timer has no autorange: use blocked_autorange")

    def collect_callgrind(self, *args: object, **kwargs: object) -> NoReturn:
        """Raise NotImplementedError."""
        raise NotImplementedError("a Timer can't count instructions with Callgrind")
