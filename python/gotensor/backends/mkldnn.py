"""The settings that programs make for oneDNN, which no kernel uses."""

from contextlib import AbstractContextManager

from gotensor.backends._flags import changed

__all__ = ["flags", "is_available"]

enabled = True
deterministic = False
allow_tf32 = False
fp32_precision = "none"


def is_available() -> bool:
    """Whether oneDNN is in use."""
    return False


def flags(
    enabled: bool = False,
    deterministic: bool = False,
    allow_tf32: bool = True,
    fp32_precision: str = "none",
) -> AbstractContextManager[None]:
    """Change this module's settings within a block."""
    return changed(globals(), **locals())
