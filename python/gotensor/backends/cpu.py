"""The instructions that the CPU's kernels use."""

from gotensor import _C


def get_cpu_capability() -> str:
    """The best set in use: "AVX512", "AVX2", or "DEFAULT" for the portable kernels."""
    best = _C._build_info()[1].partition(",")[0]
    return {"AVX-512": "AVX512", "AVX2": "AVX2"}.get(best, "DEFAULT")
