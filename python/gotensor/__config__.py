"""Descriptions of this build, for programs' logs."""

import platform

from gotensor import _C, version

__all__ = ["parallel_info", "show"]


def show() -> str:
    """The version, and what it runs on."""
    return (
        f"gotensor {version.__version__}\n"
        f"  - Python {platform.python_version()} on {platform.machine()}\n"
        f"  - CUDA: {version.cuda or 'not available'}\n"
    )


def parallel_info() -> str:
    """The number of threads that an operator may use."""
    return f"Threads for each operator: {_C.get_num_threads()}\n"
