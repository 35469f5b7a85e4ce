"""Imports the extension without letting the Go runtime's start-up change the process."""

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`, which is slow.
import resource
import sys

__all__ = ["_C"]

_MIB = 1 << 20
# For each limit: its `ulimit` flag, the column of /proc/self/statm that it counts, and in MiB what
# the runtime may take at once, the reserve that tensors leave it, and room for its threads.
_NEEDS = {"RLIMIT_AS": ("-v", 0, 1310 + 192 + 64), "RLIMIT_DATA": ("-d", 5, 80 + 96 + 64)}


def _check_memory_limits() -> None:
    # The runtime ends the process if a reservation fails, so this can't be caught afterwards.
    for name, (flag, column, mebibytes) in _NEEDS.items():
        limit, _ = resource.getrlimit(getattr(resource, name))
        if limit == resource.RLIM_INFINITY:
            continue
        with open("/proc/self/statm", "rb") as statm:
            needed = int(statm.read().split()[column]) * resource.getpagesize() + mebibytes * _MIB
        if limit < needed:
            raise ImportError(
                f"gotensor needs {needed // _MIB} MiB, which it reserves but mostly never uses, "
                f"and {name} allows {limit // _MIB} MiB: raise it with `ulimit {flag}`",
                name="gotensor",
            )


# Such a Python has another layout of objects, and the extension's state relies on the GIL.
if "t" in sys.abiflags:
    raise ImportError(
        "gotensor doesn't work in a free-threaded Python: use a build with the GIL", name="gotensor"
    )
_check_memory_limits()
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
