"""The choice among PyTorch's attention kernels. It is stored, and selects nothing."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from enum import Enum

from gotensor._loading import lazy as _lazy
from gotensor.backends.cuda import sdp_kernel

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(Enum):
    """PyTorch's implementations of scaled_dot_product_attention."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


def sdpa_kernel(
    backends: SDPBackend | Iterable[SDPBackend], set_priority: bool = False
) -> AbstractContextManager[None]:
    """Turns on just these among the switches of backends.cuda, within a block."""
    chosen = {backends} if isinstance(backends, SDPBackend) else set(backends)
    if not chosen <= set(SDPBackend):
        raise AssertionError(f"sdpa_kernel: expected members of SDPBackend, got {backends!r}")
    return sdp_kernel(
        enable_flash=SDPBackend.FLASH_ATTENTION in chosen,
        enable_math=SDPBackend.MATH in chosen,
        enable_mem_efficient=SDPBackend.EFFICIENT_ATTENTION in chosen,
        enable_cudnn=SDPBackend.CUDNN_ATTENTION in chosen,
    )


__getattr__ = _lazy.getter(__name__)
