"""What a loader's worker knows and does, whether it is a thread or a process."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from gotensor.utils.data._utils.fetch import Fetcher


@dataclass(frozen=True)
class WorkerInfo:
    """A worker's number, how many there are, its seed, and its copy of the dataset."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_current = threading.local()


def get_worker_info() -> WorkerInfo | None:
    """The facts about the loader's worker that calls this, or None outside one."""
    return getattr(_current, "info", None)


def act_as(info: WorkerInfo | None) -> None:
    """Sets what `get_worker_info` gives in the calling thread."""
    _current.info = info


class _Task(NamedTuple):
    pass_number: int
    indices: Any


class _Result(NamedTuple):
    batch: Any = None
    error: BaseException | None = None


@dataclass
class _Job:
    """A worker's state. Each task gets one result, so a failure to start is every task's."""

    info: WorkerInfo
    fetcher: Fetcher
    init: Callable[[int], object] | None
    _failure: BaseException | None = None
    _pass_number: int | None = None

    def start(self) -> None:
        try:
            if self.init is not None:
                self.init(self.info.id)
        except BaseException as error:
            self._failure = error

    def run(self, task: _Task) -> _Result:
        if self._failure is not None:
            return _Result(error=self._failure)
        try:
            if task.pass_number != self._pass_number:
                self.fetcher.restart()
                self._pass_number = task.pass_number
            return _Result(self.fetcher.fetch(task.indices))
        except BaseException as error:
            return _Result(error=error)


class Runner(Protocol):
    """Ends a worker. A finalizer holds it, so it must not refer to the job or to its results."""

    def stop(self) -> None: ...

    def join(self) -> None: ...


class Worker(Protocol):
    @property
    def runner(self) -> Runner: ...

    def send(self, task: _Task) -> None: ...

    def wait(self, timeout: float | None) -> bool:
        """Whether a result came in time. This takes nothing, so it is safe to interrupt."""

    def receive(self) -> _Result:
        """The result that was waited for."""
