"""Makes an MPI job of ranks that were started on one machine without mpirun, as by `spawn`.

Open MPI's connect and accept need processes that share a launcher. So rank 0 has mpirun start a
job of seats (`_launcher/seat.py`), and each rank starts MPI with the variables of its own seat.
"""

from __future__ import annotations

import hashlib
import json
import os
import select
import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import urlsplit

from gotensor._launcher import mpirun, seat

_SECONDS_TO_NAP = 0.01
_seat: socket.socket | None = None
_launcher: subprocess.Popen[bytes] | None = None


def _is_this_machine(host: str) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
    except OSError:
        return False
    return True


def _job_name(init_method: str | None) -> str:
    """What the ranks of one job have in common."""
    where = urlsplit(init_method or "env://")
    if where.scheme == "file":
        return hashlib.sha256(os.fsencode(os.path.abspath(where.path))).hexdigest()[:32]
    if where.scheme == "env":
        host, port = os.environ.get("MASTER_ADDR"), os.environ.get("MASTER_PORT")
    else:
        host, port = where.hostname, (where.port and str(where.port)) or None
    if not host or not port:
        raise ValueError("several ranks need an init_method, or MASTER_ADDR and MASTER_PORT")
    if not _is_this_machine(host):
        raise RuntimeError(
            f"{host} isn't this machine, and ranks on several must be started together: "
            f"run `mpirun -n RANKS --host HOSTS python -m gotensor program.py`"
        )
    return str(int(port))


def join(init_method: str | None, rank: int, size: int, timeout: float) -> None:
    """Give this process the variables of a rank that mpirun has started."""
    global _launcher, _seat
    job = _job_name(init_method)
    if find_spec("mpi4py") is None:
        raise ImportError(mpirun.NEEDS_MPI4PY, name="mpi4py")
    if "mpi4py.MPI" in sys.modules:
        raise RuntimeError("MPI has already been started for this process alone: use torchrun")
    command, environment = mpirun.command(size)
    if rank == 0:
        command += [sys.executable, "-I", "-S", seat.__file__, job, str(timeout)]
        _launcher = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)
    deadline, connection = time.monotonic() + timeout, socket.socket(socket.AF_UNIX)
    while connection.connect_ex(seat.address(job, rank)):
        if _launcher is not None and _launcher.poll() is not None:
            raise RuntimeError("mpirun couldn't join the ranks, for the reason that it printed")
        if time.monotonic() > deadline:
            raise RuntimeError(f"timed out after waiting {timeout:g} s for rank 0")
        time.sleep(_SECONDS_TO_NAP)
    with connection.makefile("rb") as reader:
        if not seat.is_own_user(connection) or not (line := reader.readline()):
            raise RuntimeError(f"rank {rank}'s place is taken: does another process have its rank?")
    if (given := json.loads(line))["OMPI_COMM_WORLD_SIZE"] != str(size):
        raise RuntimeError(f"rank 0 has a world of {given['OMPI_COMM_WORLD_SIZE']}, not of {size}")
    os.environ.update(given)
    _seat = connection


def has_joined() -> bool:
    return _seat is not None


def is_cut_off() -> bool:
    """Whether mpirun has ended the job, which it does when a rank dies."""
    if _seat is None:
        return False
    watch = select.poll()
    watch.register(_seat, select.POLLIN)
    return bool(watch.poll(0))


def leave() -> None:
    """Give up the seat, once MPI has been finalised."""
    if _seat is not None:
        with _seat, suppress(OSError):
            _seat.sendall(seat.GOODBYE)
    if _launcher is not None:
        _launcher.wait()
