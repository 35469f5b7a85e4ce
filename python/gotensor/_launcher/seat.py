"""Holds a place in an mpirun job for a process that mpirun didn't start.

MPI finds its job through variables that mpirun gives each process. A seat hands its own to the
process that asks for them, and lasts as long as that does. It runs as a script too, and imports
nothing from gotensor.
"""

from __future__ import annotations

import json
import os
import socket
import struct
import sys

GOODBYE = b"."


def address(job: str, rank: int) -> str:
    """A name in Linux's abstract namespace, which no crash leaves behind."""
    return f"\0gotensor-{os.getuid()}-{job}-{rank}"


def is_own_user(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("3i", credentials)[1] == os.getuid())


def main(job: str, timeout: float) -> None:
    variables = {k: v for k, v in os.environ.items() if k.startswith(("OMPI_", "PMIX_", "PRTE_"))}
    if (rank := variables.get("OMPI_COMM_WORLD_RANK")) is None:
        sys.exit("gotensor: only Open MPI can join ranks that it didn't start: use torchrun")
    with socket.socket(socket.AF_UNIX) as door:
        try:
            door.bind(address(job, int(rank)))
            door.listen()
            door.settimeout(timeout)
            while not is_own_user(connection := door.accept()[0]):
                connection.close()
        except TimeoutError:
            sys.exit(f"gotensor: rank {rank} didn't call init_process_group within {timeout:g} s")
        except OSError as error:
            sys.exit(f"gotensor: another job may be using this MASTER_PORT or init_method: {error}")
    connection.sendall(json.dumps(variables).encode() + b"\n")
    # Any other status makes mpirun end the other seats, which tells their ranks.
    sys.exit(connection.recv(1) != GOODBYE)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
