"""What a loader's worker knows and does."""

from __future__ import annotations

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


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """The facts about the loader's worker that calls this, or None outside one."""
    return _worker_info


class Task(NamedTuple):
    pass_number: int
    indices: Any


class Result(NamedTuple):
    batch: Any = None
    error: Exception | None = None


@dataclass
class Job:
    """A worker's state. Each task gets one result, so a failure to start is every task's."""

    info: WorkerInfo
    fetcher: Fetcher
    init: Callable[[int], object] | None
    _failure: Exception | None = None
    _pass_number: int | None = None

    def start(self) -> None:
        global _worker_info
        _worker_info = self.info
        try:
            if self.init is not None:
                self.init(self.info.id)
        except Exception as error:
            self._failure = error

    def run(self, task: Task) -> Result:
        if self._failure is not None:
            return Result(error=self._failure)
        try:
            if task.pass_number != self._pass_number:
                self.fetcher.restart()
                self._pass_number = task.pass_number
            return Result(self.fetcher.fetch(task.indices))
        except Exception as error:
            return Result(error=error)
