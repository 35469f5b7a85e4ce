"""Wrappers that decide where a module runs."""

from gotensor.nn.parallel.data_parallel import DataParallel, data_parallel
from gotensor.nn.parallel.distributed import DistributedDataParallel
from gotensor.nn.parallel.parallel_apply import parallel_apply
from gotensor.nn.parallel.replicate import replicate
from gotensor.nn.parallel.scatter_gather import gather, scatter

__all__ = [
    "DataParallel",
    "DistributedDataParallel",
    "data_parallel",
    "gather",
    "parallel_apply",
    "replicate",
    "scatter",
]
