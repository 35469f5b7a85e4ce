"""The instructions that the CPU's kernels use."""

from gotensor import _C


def get_cpu_capability() -> str:
    """The best set in use: "AVX2", or "DEFAULT" for the portable kernels."""
    return "AVX2" if "avx2" in _C._build_info()[1].lower() else "DEFAULT"
