"""How mpirun is started, and what it tells a process about its place before MPI starts."""

from __future__ import annotations

import os
import sys

NEEDS_MPI4PY = "several ranks need mpi4py: install gotensor with its extra `mpi`"

# torchrun starts any number of ranks, for any user. Open MPI 4 and 5 have to be told to.
_PERMISSIONS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}

# PyTorch's name for each figure, then Open MPI's and MPICH's.
_SOURCES = {
    "RANK": ("OMPI_COMM_WORLD_RANK", "PMI_RANK"),
    "WORLD_SIZE": ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE"),
    "LOCAL_RANK": ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"),
    "LOCAL_WORLD_SIZE": ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"),
}


def command(count: int) -> tuple[list[str], dict[str, str]]:
    """The start of a command for so many ranks on this machine, and its environment."""
    from shutil import which

    # pip and conda put it beside the interpreter, whose environment needn't be activated.
    if not (program := which("mpirun") or which("mpirun", path=os.path.dirname(sys.executable))):
        raise FileNotFoundError(
            "several ranks need mpirun: install an MPI library, such as Debian's openmpi-bin"
        )
    environment = _PERMISSIONS | dict(os.environ)
    # Open MPI would try every interface, and complain of those that it can't pair.
    if "OMPI_MCA_btl_tcp_if_exclude" not in environment:
        environment.setdefault("OMPI_MCA_btl_tcp_if_include", "lo")
    return [program, "-n", str(count), "--bind-to", "none"], environment


def variables() -> dict[str, str]:
    """RANK, WORLD_SIZE and their local kin, as far as mpirun has given them."""
    return {
        name: os.environ[source]
        for name, sources in _SOURCES.items()
        for source in reversed(sources)
        if source in os.environ
    }


def export_variables() -> None:
    """Under mpirun, set the variables that programs written for torchrun read."""
    if given := variables():
        os.environ.update(given)
        # Nothing connects to these, but programs print them.
        os.environ.setdefault("MASTER_ADDR", "localhost")
        os.environ.setdefault("MASTER_PORT", "29500")
