"""Shares memory with other libraries, files and processes."""

from gotensor._interop.dlpack import from_dlpack

__all__ = ["from_dlpack"]
