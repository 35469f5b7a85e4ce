"""What a loader's worker knows and does, whether it is a thread or a process."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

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
        _current.info = self.info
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
