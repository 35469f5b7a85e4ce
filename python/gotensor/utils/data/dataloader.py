"""The loader: a dataset, an order and a way to batch, as one iterable."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, Generic, TypeVar

from gotensor._C import Generator
from gotensor.utils.data._utils.collate import default_collate, default_convert
from gotensor.utils.data._utils.passes import InlinePass, Pass, WorkerPass
from gotensor.utils.data._utils.worker import get_worker_info
from gotensor.utils.data.dataset import Dataset, IterableDataset, _Indexed
from gotensor.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    _batch_count,
)

__all__ = [
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "default_collate",
    "default_convert",
    "get_worker_info",
]

_Sample = TypeVar("_Sample", covariant=True)
# The samplers are made from these, so a later change would be ignored.
_FIXED = {"batch_sampler", "batch_size", "dataset", "drop_last", "persistent_workers", "sampler"}
# The names by which programs import the iterators.
_BaseDataLoaderIter = Pass
_SingleProcessDataLoaderIter = InlinePass
_MultiProcessingDataLoaderIter = WorkerPass


class _Endless(Sampler[Any]):
    """A stream has no indices, and ends by itself."""

    def __iter__(self) -> Iterator[None]:
        return repeat(None)


def _refuse(reason: str, **given: object) -> None:
    if names := [name for name, is_given in given.items() if is_given]:
        raise ValueError(f"DataLoader: {' and '.join(names)} {reason}")


def _context(given: object) -> object:
    from multiprocessing import context, get_all_start_methods, get_context

    if isinstance(given, context.BaseContext):
        return given
    if isinstance(given, str) and given in get_all_start_methods():
        return get_context(given)
    error = ValueError if isinstance(given, str) else TypeError
    raise error(f"multiprocessing_context must be such as 'spawn', got {given!r}")


class DataLoader(Generic[_Sample]):
    """Batches of a dataset's samples; with `batch_size=None`, the samples themselves.

    `num_workers` processes each keep `prefetch_factor` batches ready.
    """

    def __init__(
        self,
        dataset: _Indexed[_Sample],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        _refuse("can't be negative", num_workers=num_workers < 0, timeout=timeout < 0)
        _refuse(
            "must be positive", prefetch_factor=prefetch_factor is not None and prefetch_factor < 1
        )
        if num_workers == 0:
            _refuse(
                "can't go with num_workers=0",
                prefetch_factor=prefetch_factor,
                persistent_workers=persistent_workers,
                multiprocessing_context=multiprocessing_context,
            )
        samples: Any = dataset
        order = {"shuffle": shuffle, "sampler": sampler is not None}
        if isinstance(dataset, IterableDataset):
            _refuse(
                "can't go with an IterableDataset", **order, batch_sampler=batch_sampler is not None
            )
            sampler = _Endless()
        elif sampler is not None:
            _refuse("can't go with a sampler", shuffle=shuffle)
        elif shuffle:
            sampler = RandomSampler(samples, generator=generator)
        else:
            sampler = SequentialSampler(samples)
        if batch_sampler is not None:
            sizes = {"batch_size": batch_size != 1, "drop_last": drop_last}
            _refuse("can't go with a batch_sampler", **order, **sizes)
            batch_size = None
        elif batch_size is None:
            _refuse("can't go with batch_size=None", drop_last=drop_last)
        else:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset = samples
        self.batch_size = batch_size
        self.sampler: Any = sampler
        self.batch_sampler: Any = batch_sampler
        self.num_workers = num_workers
        self.collate_fn = collate_fn
        self.pin_memory = pin_memory
        self.drop_last = drop_last
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.generator = generator
        self.prefetch_factor = (prefetch_factor or 2) if num_workers else None
        self.persistent_workers = persistent_workers
        self.pin_memory_device = pin_memory_device
        self.in_order = in_order
        self._iterator: Any = None
        self.__initialized = True  # Subclasses clear this to put in a sampler of their own.

    def __setattr__(self, name: str, value: object) -> None:
        if name in _FIXED and vars(self).get("_DataLoader__initialized"):
            raise ValueError(f"a DataLoader's {name} can't be changed: make a new loader")
        if name == "multiprocessing_context" and value is not None:
            value = _context(value)
        super().__setattr__(name, value)

    @property
    def _auto_collation(self) -> bool:
        return self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self._auto_collation else self.sampler

    def check_worker_number_rationality(self) -> None:
        """Warn if there are more workers than cores that this process may use."""
        if self.num_workers > (cores := len(os.sched_getaffinity(0))):
            warnings.warn(f"{self.num_workers} workers will share {cores} cores", stacklevel=2)

    def _get_iterator(self) -> Pass:
        return WorkerPass(self) if self.num_workers else InlinePass(self)

    def __iter__(self) -> Iterator[Any]:
        if not (self.persistent_workers and self.num_workers):
            return self._get_iterator()
        if self._iterator is None:
            self._iterator = self._get_iterator()
        else:
            self._iterator._reset(self)
        return self._iterator

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            return _batch_count(self.dataset, self.batch_size or 1, self.drop_last)
        return len(self._index_sampler)
