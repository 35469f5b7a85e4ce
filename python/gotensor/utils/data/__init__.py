"""Datasets, the orders to read them in, and the loader that makes batches of them."""

from gotensor._loading import lazy as _lazy
from gotensor.utils.data._utils.collate import default_collate, default_convert
from gotensor.utils.data._utils.worker import get_worker_info
from gotensor.utils.data.dataloader import DataLoader
from gotensor.utils.data.dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from gotensor.utils.data.distributed import DistributedSampler
from gotensor.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "DistributedSampler",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "get_worker_info",
    "random_split",
]


__getattr__ = _lazy.getter(__name__)
