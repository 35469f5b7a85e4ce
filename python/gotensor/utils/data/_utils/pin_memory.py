"""The path by which programs' own loaders import the pinning of a batch."""

from gotensor.utils.data._utils.collate import _pinned as pin_memory

__all__ = ["pin_memory"]
