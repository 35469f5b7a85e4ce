"""A loader's worker as a thread."""

from __future__ import annotations

import copy
import random
import threading
import time
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from gotensor import _C
from gotensor.random import _use_in_thread
from gotensor.utils.data._utils.worker import _Job, _Result, _Task
from gotensor.utils.data.dataset import Dataset

# A thread can't be killed, so one that is stuck in a read is left behind.
_SECONDS_TO_STOP = 0.5
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator, _C.Generator)


def own_copy(dataset: Any, made: dict[int, Any]) -> Any:
    """A dataset, its transforms and the datasets that it wraps, with attributes of their own.

    A worker may then assign to it, as to a process's copy. copy.copy would call `__getattr__` and
    `__getstate__`, which datasets written for fork don't expect. Random generators are copied,
    or their draws would depend on the threads' timing.
    """
    cls = type(dataset)
    # A copy's __del__ would close what the original still uses.
    if not hasattr(dataset, "__dict__") or hasattr(cls, "__del__"):
        return dataset
    if id(dataset) in made:
        return made[id(dataset)]
    try:
        twin = made[id(dataset)] = object.__new__(cls)
    except TypeError:  # Its content is in a built-in base, such as list or Tensor.
        return dataset
    state: Any = object.__getstate__(dataset)
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    vars(twin).update({name: _member(value, made) for name, value in (attributes or {}).items()})
    for name, value in slots.items():
        object.__setattr__(twin, name, _member(value, made))
    return twin


def _is_copied(value: object) -> bool:
    # A transform is a callable object, and may keep what it drew for a sample in an attribute.
    return isinstance(value, Dataset) or callable(value)


def _member(value: Any, made: dict[int, Any]) -> Any:
    if _is_copied(value):
        return own_copy(value, made)
    if type(value) in _GENERATORS:
        return copy.deepcopy(value, made)
    if type(value) in (list, tuple) and value and _is_copied(value[0]):
        return type(value)(_member(item, made) for item in value)
    if type(value) is dict and _is_copied(next(iter(value.values()), None)):
        return {key: _member(item, made) for key, item in value.items()}
    return value


class ThreadWorker:
    def __init__(self, job: _Job) -> None:
        self._tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self._results: SimpleQueue[_Result] = SimpleQueue()
        self._deadline: float | None = None
        self._thread = threading.Thread(
            target=self._serve,
            args=(job, _C.is_grad_enabled(), _C._thread_default_device()),
            name=f"DataLoader worker {job.info.id}",
            daemon=True,
        )
        self._thread.start()

    def _serve(self, job: _Job, grad_enabled: bool, device: _C.device | None) -> None:
        _C._swap_grad_enabled(grad_enabled)
        _C.set_default_device(device)
        _use_in_thread(_C.Generator().manual_seed(job.info.seed))
        try:
            job.start()
            while (task := self._tasks.get()) is not None and self._deadline is None:
                self._results.put(job.run(task))
        finally:
            _use_in_thread(None)

    def send(self, task: _Task) -> None:
        self._tasks.put(task)

    def receive(self, timeout: float | None) -> _Result | None:
        if not self._thread.is_alive():
            raise RuntimeError(
                f"{self._thread.name} is gone, as threads are in a forked process: "
                "start the process with multiprocessing's 'spawn' method"
            )
        try:
            return self._results.get(timeout=timeout)
        except Empty:
            return None

    def stop(self) -> None:
        self._deadline = time.monotonic() + _SECONDS_TO_STOP
        self._tasks.put(None)

    def join(self) -> None:
        # The collector may finalize a loader on any thread, this one included.
        if self._deadline is not None and self._thread is not threading.current_thread():
            self._thread.join(self._deadline - time.monotonic())
