"""A loader's worker as a thread."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections import deque
from queue import Empty, SimpleQueue

from gotensor import _C
from gotensor.random import _use_in_thread
from gotensor.utils.data._utils.worker import _Job, _Result, _Task, act_as

# A thread can't be killed, so one that is stuck in a read is left behind.
_SECONDS_TO_STOP = 0.5
_START = object()


class _Runner:
    """A worker's thread. It holds the worker only while it is busy.

    A job or a result may refer to the loader's owner, which an idle thread would keep for ever.
    """

    def __init__(self, worker: ThreadWorker, name: str, seed: int) -> None:
        self.tasks: SimpleQueue[object] = SimpleQueue()  # Anything but a task ends the thread.
        self._worker = weakref.ref(worker, self.tasks.put)
        self._deadline: float | None = None
        self._thread = threading.Thread(
            target=self._serve,
            args=(seed, _C.is_grad_enabled(), _C._thread_default_device()),
            name=name,
            daemon=True,
        )
        self._thread.start()

    def _serve(self, seed: int, grad_enabled: bool, device: _C.device | None) -> None:
        _C._swap_grad_enabled(grad_enabled)
        _C.set_default_device(device)
        _use_in_thread(_C.Generator().manual_seed(seed))
        try:
            self._work(_START)
            while self._work(self.tasks.get()):
                pass
        finally:
            _use_in_thread(None)

    def _work(self, task: object) -> bool:
        if (worker := self._worker()) is None:
            return False
        act_as(worker.job.info)
        try:
            if task is _START:
                worker.job.start()
            elif isinstance(task, _Task) and self._deadline is None:
                worker.deliver(worker.job.run(task))
            else:
                del worker.job  # What it opened in this thread may have to be closed in it.
                return False
            return True
        finally:
            act_as(None)

    def stop(self) -> None:
        self._deadline = time.monotonic() + _SECONDS_TO_STOP
        self.tasks.put(None)

    def join(self) -> None:
        # The collector may finalize a loader on any thread, this one included.
        if self._deadline is not None and self._thread is not threading.current_thread():
            self._thread.join(self._deadline - time.monotonic())


class ThreadWorker:
    def __init__(self, job: _Job) -> None:
        self.job = job
        self._name = f"DataLoader worker {job.info.id}"
        self._process_id = os.getpid()
        self._results: deque[_Result] = deque()
        # Unlike an Event, this is left sound by an interruption at any point.
        self._bell: SimpleQueue[None] = SimpleQueue()
        self.runner = _Runner(self, self._name, job.info.seed)

    def send(self, task: _Task) -> None:
        self.runner.tasks.put(task)

    def deliver(self, result: _Result) -> None:
        self._results.append(result)
        if self._bell.empty():
            self._bell.put(None)

    def wait(self, timeout: float | None) -> bool:
        # An interrupted Thread.is_alive can mark a live thread as ended.
        if os.getpid() != self._process_id:
            raise RuntimeError(
                f"{self._name} is gone, as threads are in a forked process: "
                "start the process with multiprocessing's 'spawn' method"
            )
        try:
            while not self._results:
                self._bell.get(timeout=timeout)
        except Empty:
            return False
        return True

    def receive(self) -> _Result:
        return self._results.popleft()
