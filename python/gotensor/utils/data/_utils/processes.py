"""A loader's worker as a spawned process. Tasks and batches travel as pickles."""

from __future__ import annotations

import multiprocessing
import pickle
import random
import signal
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

import numpy as np

import gotensor
from gotensor.utils.data._utils.worker import WorkerInfo, _Job, _Result, _Task, act_as

_SECONDS_TO_STOP = 5


def _seed(info: WorkerInfo) -> None:
    gotensor.manual_seed(info.seed)
    random.seed(info.seed)
    high, low = divmod(info.seed - info.id, 2**32)
    np.random.seed(np.random.SeedSequence([info.id, low, high, 0]).generate_state(4))


def _packed(result: _Result) -> bytes:
    if (error := result.error) is None:
        try:
            return pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        except Exception as failure:
            error = failure
    # A pickled exception loses its traceback, and some classes can't be rebuilt at all.
    report = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(report)
    return pickle.dumps(_Result(error=error))


def _serve(job: _Job, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops us.
    gotensor.set_num_threads(1)
    _seed(job.info)
    act_as(job.info)
    job.start()
    results: SimpleQueue[bytes] = SimpleQueue()

    def deliver() -> None:
        # Sending waits for the parent, and meanwhile the next batch can be made.
        with suppress(OSError):
            while True:
                pipe.send_bytes(results.get())

    threading.Thread(target=deliver, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            results.put(_packed(job.run(pipe.recv())))


class ProcessWorker:
    def __init__(self, job: _Job) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(job, far_end), name=f"DataLoader worker {job.info.id}", daemon=True
        )
        # With the far end closed here, either side sees the other's death as the pipe's end.
        with far_end:
            self._process.start()

    @property
    def runner(self) -> ProcessWorker:
        return self  # The job is in the other process.

    def send(self, task: _Task) -> None:
        with suppress(ConnectionError):  # receive reports it.
            self._pipe.send(task)

    def wait(self, timeout: float | None) -> bool:
        return self._pipe.poll(timeout)

    def receive(self) -> _Result:
        try:
            data = self._pipe.recv_bytes()
        except (EOFError, OSError):
            self._process.join(_SECONDS_TO_STOP)
            raise RuntimeError(
                f"{self._process.name} died with exit code {self._process.exitcode}"
            ) from None
        try:
            result: _Result = pickle.loads(data)
        except Exception as error:
            return _Result(error=error)
        return result

    def stop(self) -> None:
        self._pipe.close()

    def join(self) -> None:
        self._process.join(_SECONDS_TO_STOP)
        self._process.kill()
        self._process.join()
