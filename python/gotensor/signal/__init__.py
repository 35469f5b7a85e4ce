"""Signal processing."""

from gotensor.signal import windows

__all__ = ["windows"]
