"""The settings that programs make for cuDNN. No kernel uses that library, so they steer nothing."""

from contextlib import AbstractContextManager
from types import SimpleNamespace

from gotensor._C import Tensor
from gotensor.backends._flags import changed

__all__ = ["flags", "is_acceptable", "is_available", "version"]

enabled = True
benchmark = False
benchmark_limit = 10
deterministic = False
allow_tf32 = True
fp32_precision = "none"
depthwise_kernel = "auto"
conv = SimpleNamespace(fp32_precision="tf32")
rnn = SimpleNamespace(fp32_precision="tf32")


def is_available() -> bool:
    """Whether cuDNN is in use."""
    return False


def is_acceptable(tensor: Tensor) -> bool:
    """Whether cuDNN would work on a tensor."""
    return False


def version() -> None:
    """None, as in a PyTorch without cuDNN."""


def flags(
    enabled: bool = False,
    benchmark: bool = False,
    benchmark_limit: int = 10,
    deterministic: bool = False,
    allow_tf32: bool = True,
    fp32_precision: str = "none",
    depthwise_kernel: str = "auto",
) -> AbstractContextManager[None]:
    """Change this module's settings within a block."""
    return changed(globals(), **locals())
