"""Wrappers that decide where a module runs."""

from gotensor.nn.parallel.data_parallel import DataParallel, data_parallel

__all__ = ["DataParallel", "data_parallel"]
