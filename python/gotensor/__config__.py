"""Descriptions of this build, for programs' logs."""

import platform

from gotensor import _C, cuda, version

__all__ = ["parallel_info", "show"]


def show() -> str:
    """The version, the processor's extensions in use, and each GPU or why there is none."""
    go, features = _C._build_info()
    lines = [
        f"gotensor {version.__version__}, built with {go}, on Python {platform.python_version()}",
        f"CPU: {platform.machine()}, {_C.get_num_threads()} threads, extensions in use: {features}",
        *_describe_gpus(),
    ]
    return "".join(f"{line}\n" for line in lines)


def _describe_gpus() -> list[str]:
    try:
        cuda.init()
    except (RuntimeError, AssertionError) as reason:
        return [f"GPU: none, because {reason}"]
    gpus = map(cuda.get_device_properties, range(cuda.device_count()))
    return [
        f"GPU {index}: {gpu.name}, {gpu.total_memory / 2**30:.1f} GiB, "
        f"compute capability {gpu.major}.{gpu.minor}, CUDA {version.cuda}"
        for index, gpu in enumerate(gpus)
    ]


def parallel_info() -> str:
    """The number of threads that an operator may use."""
    return f"Threads for each operator: {_C.get_num_threads()}\n"
