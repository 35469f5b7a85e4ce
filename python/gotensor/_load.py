"""Imports the extension without letting the Go runtime's start-up change the process."""

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`, which is slow.
import resource
import sys

__all__ = ["_C"]

_MIB = 1 << 20
# The runtime reserves 1250 MiB, and each of its first threads takes a stack and a malloc arena.
_RESERVED_BYTES = (1250 + 9 * 72) * _MIB


def _check_address_space() -> None:
    # The runtime ends the process if a reservation fails, so this can't be caught afterwards.
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return
    with open("/proc/self/statm", "rb") as statm:
        needed = int(statm.read().split()[0]) * resource.getpagesize() + _RESERVED_BYTES
    if limit < needed:
        raise ImportError(
            f"gotensor needs {needed // _MIB} MiB of address space, which it reserves but mostly "
            f"never uses, and RLIMIT_AS allows {limit // _MIB} MiB: raise it with `ulimit -v`",
            name="gotensor",
        )


_check_address_space()
_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
# The runtime's threads keep the mask that they start under, so they never take Python's signals.
_mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
try:
    import gotensor._C as _C
finally:
    resource.setrlimit(resource.RLIMIT_NOFILE, _open_files)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, _mask)

# NVIDIA's wheels put CUDA's libraries there.
_C._cuda_search([f"{folder}/nvidia" for folder in sys.path if folder and str(folder).isprintable()])

# Another interpreter's import would put its own functions into the classes that all of them share.
if not _C._is_first_interpreter():
    raise ImportError("gotensor can be used by only one interpreter in a process", name="gotensor")
