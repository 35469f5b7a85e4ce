"""The sampler that shares a dataset among processes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any, TypeVar

import gotensor
from gotensor._C import Generator
from gotensor.utils.data._utils.draws import permutation
from gotensor.utils.data.sampler import Sampler, _batch_count

__all__ = ["DistributedSampler"]

_Index = TypeVar("_Index", covariant=True)


class DistributedSampler(Sampler[_Index]):
    """One rank's share of the indices. Call `set_epoch` before each pass to get a new order.

    The shares are equally long: the first indices repeat, or with `drop_last` the last are unused.
    """

    def __init__(
        self,
        dataset: Any,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if num_replicas is None:
            num_replicas = gotensor.distributed.get_world_size()
        if rank is None:
            rank = gotensor.distributed.get_rank()
        if not 0 <= rank < num_replicas:
            raise ValueError(f"rank must be from 0 to {num_replicas - 1}, got {rank}")
        self.dataset = dataset
        self.num_replicas = num_replicas
        self.rank = rank
        self.shuffle = shuffle
        self.seed = seed
        self.drop_last = drop_last
        self.epoch = 0
        self.num_samples = _batch_count(dataset, num_replicas, drop_last)
        self.total_size = self.num_samples * num_replicas

    def __iter__(self) -> Iterator[_Index]:
        order: Any = range(len(self.dataset))
        if self.shuffle:
            order = permutation(len(order), Generator().manual_seed(self.seed + self.epoch))
        return islice(cycle(order), self.rank, self.total_size, self.num_replicas)

    def __len__(self) -> int:
        return self.num_samples

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next pass. Every rank must give the same number."""
        self.epoch = epoch
