"""The main function of a loader's worker process."""

from __future__ import annotations

import fcntl
import os
import pickle
import random
import signal
import socket
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy.random

import gotensor
from gotensor.utils.data._utils import channel
from gotensor.utils.data._utils.fetch import EndOfStream
from gotensor.utils.data._utils.worker import Job, Result, WorkerInfo


def serve(job: Job, end: socket.socket, lifeline: Connection, is_forked: bool) -> None:
    _die_with(lifeline)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the parent, which stops us.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The program's handler is for the program.
    end.setblocking(True)
    if is_forked:
        _default_to_cpu()
    gotensor.set_num_threads(1)
    _keep_freed_memory()
    _seed(job.info)
    job.start()
    with end, suppress(channel.Closed, ConnectionError):
        while True:
            channel.send(end, _packed(job.run(channel.receive(end)), job.info), wait=True)
    job.fetcher.close()


def _die_with(lifeline: Connection) -> None:
    """Has the kernel kill this process, whatever it is doing, when the pipe's other end closes.

    PR_SET_PDEATHSIG would do that as soon as the thread that started the worker ended.
    """
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if lifeline.poll():
        os._exit(1)


def _default_to_cpu() -> None:
    """A forked process can't use its parent's GPU."""
    gotensor.set_default_device(None)
    on_cpu = gotensor.empty(0, device="cpu").type()
    gotensor.set_default_tensor_type(on_cpu)


def _keep_freed_memory() -> None:
    """Stops malloc from giving each image's memory back to the system, and faulting it in again.

    glibc keeps twice the largest block that has been freed, if that is under 32 MiB. Tensors lie
    outside malloc and never raise that mark, so this frees such a block, untouched.
    """
    bytes(31 << 20)


def _seed(info: WorkerInfo) -> None:
    gotensor.manual_seed(info.seed)
    random.seed(info.seed)
    high, low = divmod(info.seed - info.id, 2**32)
    numpy.random.seed(numpy.random.SeedSequence([info.id, low, high, 0]).generate_state(4))


def _packed(result: Result, info: WorkerInfo) -> channel.Packet:
    error = result.error
    try:
        if error is None or isinstance(error, EndOfStream):
            return channel.pack(result)
    except Exception as failure:
        error = failure
    return channel.pack(Result(error=_portable(error, info)))


def _portable(error: Exception, info: WorkerInfo) -> Exception:
    """An exception like this one that can be pickled, and tells of the traceback that it loses."""
    report = f"Raised in DataLoader worker process {info.id}:\n"
    report += "".join(traceback.format_exception(error)).rstrip()
    twin: Exception = RuntimeError(f"{type(error).__name__}: {error}")
    # Either the exception may hold what can't be pickled, or its class may need more arguments.
    for make in (lambda: error, lambda: type(error)(str(error))):
        with suppress(Exception):
            twin = pickle.loads(pickle.dumps(make()))
            break
    if twin.args == (str(twin),):
        twin.args = (f"{twin}\n\n{report}",)
    else:
        twin.add_note(report)
    return twin
