"""What mpirun tells a process about its place, which can be read without starting MPI."""

from __future__ import annotations

import os

# PyTorch's name for each figure, then Open MPI's and MPICH's.
_SOURCES = {
    "RANK": ("OMPI_COMM_WORLD_RANK", "PMI_RANK"),
    "WORLD_SIZE": ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE"),
    "LOCAL_RANK": ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"),
    "LOCAL_WORLD_SIZE": ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"),
}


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
