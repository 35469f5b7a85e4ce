"""Runs one function in several processes, which fail together."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

__all__ = [
    "ProcessContext",
    "ProcessException",
    "ProcessExitedException",
    "ProcessRaisedException",
    "SpawnContext",
    "spawn",
    "start_processes",
]

_SECONDS_TO_STOP = 5


class ProcessException(Exception):
    """The failure of process number `error_index`."""

    def __init__(self, msg: str, error_index: int, error_pid: int) -> None:
        super().__init__(msg, error_index, error_pid)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid
        self.pid = error_pid

    def __str__(self) -> str:
        return self.msg


class ProcessRaisedException(ProcessException):
    """A process raised an exception, whose traceback is in the message."""


class ProcessExitedException(ProcessException):
    """A process was killed by a signal, or exited with a status other than 0."""

    def __init__(
        self,
        msg: str,
        error_index: int,
        error_pid: int,
        exit_code: int,
        signal_name: str | None = None,
    ) -> None:
        super().__init__(msg, error_index, error_pid)
        self.exit_code, self.signal_name = exit_code, signal_name
        self.args += (exit_code, signal_name)


class ProcessContext:
    """The processes that `spawn` has started, each with the pipe that it reports an error to."""

    def __init__(self, processes: list[Any], pipes: list[Connection]) -> None:
        self.processes = processes
        self._running = {process.sentinel: index for index, process in enumerate(processes)}
        self._pipes = {pipe: index for index, pipe in enumerate(pipes)}

    def pids(self) -> list[int]:
        """The processes' ids."""
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Wait for a process to end, and return whether all have.

        If one has failed, end the others, after `grace_period` seconds, and raise its failure.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        running = len(self._running)
        while self._running and len(self._running) == running:
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            if not (ready := wait([*self._pipes, *self._running], left)):
                break
            # A traceback says more than the exit status that follows it.
            for source in sorted(ready, key=lambda source: isinstance(source, int)):
                failure = self._reap(source) if isinstance(source, int) else self._read(source)
                if failure is not None:
                    self._stop(grace_period or 0)
                    raise failure
        return not self._running

    def _read(self, pipe: Any) -> ProcessException | None:
        index = self._pipes.pop(pipe)
        with pipe, suppress(EOFError):
            message = f"process {index} raised an exception:\n\n{pipe.recv()}"
            self.processes[index].join(_SECONDS_TO_STOP)  # Let it flush its output.
            return ProcessRaisedException(message, index, self.processes[index].pid)
        return None

    def _reap(self, sentinel: int) -> ProcessException | None:
        index = self._running.pop(sentinel)
        process = self.processes[index]
        process.join()
        if (code := process.exitcode) == 0:
            return None
        name = {int(known): known.name for known in signal.Signals}.get(-code)
        cause = f"was killed by {name}" if name else f"ended with exit code {code}"
        return ProcessExitedException(f"process {index} {cause}", index, process.pid, code, name)

    def _stop(self, grace_period: float) -> None:
        for seconds, end in (
            (grace_period, "terminate"),
            (grace_period or _SECONDS_TO_STOP, "kill"),
        ):
            deadline = time.monotonic() + seconds
            for process in self.processes:
                process.join(max(deadline - time.monotonic(), 0))
                getattr(process, end)()
        for process in self.processes:
            process.join()


SpawnContext = ProcessContext


def _interrupt_when_orphaned(parent: Any) -> None:
    parent.join()
    os.kill(os.getpid(), signal.SIGINT)


def _run(fn: Callable[..., object], index: int, args: Sequence[Any], errors: Connection) -> None:
    parent = multiprocessing.parent_process()
    threading.Thread(target=_interrupt_when_orphaned, args=(parent,), daemon=True).start()
    try:
        fn(index, *args)
    except KeyboardInterrupt:
        pass  # Ctrl-C reaches the parent too, which reports it.
    except Exception:
        errors.send(traceback.format_exc())
        sys.exit(1)


def start_processes(
    fn: Callable[..., object],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Call `fn(index, *args)` in each of `nprocs` new processes.

    With `join`, wait for them all and raise the first failure. Otherwise return their context.
    """
    starter: Any = multiprocessing.get_context(start_method)
    processes, pipes = [], []
    for index in range(nprocs):
        pipe, far_end = starter.Pipe(duplex=False)
        with far_end:
            process = starter.Process(target=_run, args=(fn, index, args, far_end), daemon=daemon)
            process.start()
        processes.append(process)
        pipes.append(pipe)
    context = ProcessContext(processes, pipes)
    if not join:
        return context
    while not context.join():
        pass
    return None


spawn = start_processes
