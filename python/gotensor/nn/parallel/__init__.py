"""Wrappers that decide where a module runs."""

from gotensor.nn.parallel.data_parallel import DataParallel, data_parallel
from gotensor.nn.parallel.distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel", "data_parallel"]
