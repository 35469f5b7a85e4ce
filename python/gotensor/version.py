"""The versions of gotensor and of the GPU software that it uses."""

__version__ = "0.1.0"

debug = False
git_version = "Unknown"
hip: str | None = None
cuda: str | None
"""The version of CUDA that compiles the kernels, such as "12.9", or None without a GPU."""


def __getattr__(name: str) -> str | None:
    # Asking for CUDA's version loads its libraries, which an import must not do.
    if name == "cuda":
        from gotensor import _C

        return _C._cuda_version() if _C._cuda_count() else None
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
