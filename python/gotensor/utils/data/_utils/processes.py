"""A loader's worker processes, as the loader sees them."""

from __future__ import annotations

import multiprocessing
import os
import select
import signal
import socket
import time
import weakref
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing import connection
from typing import Any

from gotensor.utils.data._utils import channel
from gotensor.utils.data._utils.serving import serve
from gotensor.utils.data._utils.worker import Job, Result, Task

_SECONDS_TO_STOP = 5
# A dead worker's socket stays open while a process that it forked lives, so deaths are looked for.
_SECONDS_BETWEEN_CHECKS = 0.25

# A forked child closes these, or a worker wouldn't notice when its loader had closed them.
_loader_ends: weakref.WeakSet[Any] = weakref.WeakSet()


def _close_loader_ends() -> None:
    for end in list(_loader_ends):
        end.close()


os.register_at_fork(after_in_child=_close_loader_ends)


class Worker:
    def __init__(self, job: Job, context: Any) -> None:
        self.number = job.info.id
        self._end, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        far_lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
        _loader_ends.update((self._end, self._lifeline))
        self._end.setblocking(True)
        # Tasks that the socket has no room for. Waiting for room could deadlock with the worker.
        self._unsent: deque[channel.Packet] = deque()
        arguments = job, far_end, far_lifeline, context.get_start_method() != "spawn"
        name = f"DataLoader worker {self.number}"
        self.process = context.Process(target=serve, args=arguments, name=name, daemon=True)
        with far_end, far_lifeline:
            try:
                self.process.start()
            except BaseException:
                self._end.close()
                self._lifeline.close()
                raise

    def send(self, task: Task) -> None:
        self._unsent.append(channel.pack(task))
        self._flush()

    def _flush(self) -> None:
        with suppress(BlockingIOError, ConnectionError):  # receive reports a death.
            while self._unsent:
                channel.send(self._end, self._unsent[0], wait=False)
                self._unsent.popleft()

    def fileno(self) -> int:
        return self._end.fileno()

    def receive(self) -> Result:
        """The result that `Crew.wait` has seen."""
        try:
            result: Result = channel.receive(self._end)
        except channel.Closed:
            self.process.join(_SECONDS_TO_STOP)
            raise self.death() from None
        except Exception as error:
            result = Result(error=error)
        self._flush()
        return result

    def death(self) -> RuntimeError:
        code = self.process.exitcode
        if code is not None and code < 0:
            cause = f"it was killed by signal {-code} ({signal.strsignal(-code)})"
        else:
            cause = f"its exit code is {'unknown' if code is None else code}"
        return RuntimeError(
            f"DataLoader worker (pid {self.process.pid}) exited unexpectedly: {cause}"
        )

    def dismiss(self) -> None:
        """Has the worker exit after the batch that it is making."""
        self._end.close()

    def reap(self, deadline: float) -> None:
        with self._lifeline:
            self.process.join(max(deadline - time.monotonic(), 0))
        if not connection.wait([self.process.sentinel], 0):
            self.process.kill()
        self.process.join()
        if self.process.exitcode is None:
            # The program ignores SIGCHLD, so Python never gets a status, and keeps the pipes.
            self.process._popen.returncode = 0
            self.process.join()


class Crew:
    """The workers of one loader. A finalizer holds it, so it refers to no dataset or batch."""

    def __init__(self) -> None:
        self.workers: list[Worker] = []
        self._owner = os.getpid()

    def is_inherited(self) -> bool:
        """Whether the workers belong to a process that this one was forked from."""
        return os.getpid() != self._owner

    def wait(self, numbers: Iterable[int], timeout: float) -> int:
        """The first of some workers that has a result. A timeout of 0 is none.

        This takes nothing, so it is safe to interrupt.
        """
        awaited, poller = {self.workers[n].fileno(): n for n in numbers}, select.poll()
        for descriptor in awaited:
            poller.register(descriptor, select.POLLIN)
        deadline = time.monotonic() + (timeout or float("inf"))
        while True:
            left = max(deadline - time.monotonic(), 0)
            if ready := poller.poll(1000 * min(left, _SECONDS_BETWEEN_CHECKS)):
                return awaited[ready[0][0]]
            for worker in self.workers:
                if worker.process.exitcode is not None:
                    raise worker.death()
            if left <= _SECONDS_BETWEEN_CHECKS:
                raise RuntimeError(f"DataLoader timed out after {timeout} seconds without a batch")

    def are_alive(self) -> bool:
        return not self.is_inherited() and all(w.process.is_alive() for w in self.workers)

    def stop(self) -> None:
        if self.is_inherited():
            return
        for worker in self.workers:
            worker.dismiss()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for worker in self.workers:
            worker.reap(deadline)
