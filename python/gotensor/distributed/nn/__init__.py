"""Collectives that carry gradients."""

from gotensor.distributed.nn.functional import all_gather, all_reduce

__all__ = ["all_gather", "all_reduce"]
