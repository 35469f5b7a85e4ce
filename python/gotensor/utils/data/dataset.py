"""Collections of samples, and ways to join and split them."""

from __future__ import annotations

import math
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, Generic, Protocol, TypeVar

from gotensor._C import Generator, Tensor
from gotensor.random import default_generator
from gotensor.utils.data._utils.draws import permutation

__all__ = [
    "ChainDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "StackDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

_Sample = TypeVar("_Sample", covariant=True)


class _Indexed(Protocol[_Sample]):
    """What serves as a dataset: a list does too."""

    def __getitem__(self, index: Any, /) -> _Sample: ...


class Dataset(Generic[_Sample]):
    """Samples by index. A subclass defines `__getitem__`, and usually `__len__`.

    It may also define `__getitems__`, which gives the samples for a whole list of indices.
    """

    def __getitem__(self, index: Any) -> _Sample:
        raise NotImplementedError(f"{type(self).__name__} has no __getitem__ method")

    def __add__(self, other: Dataset[_Sample]) -> Dataset[_Sample]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[_Sample], Iterable[_Sample]):
    """A stream of samples. A subclass defines `__iter__`, which each worker of a loader runs."""

    def __add__(self, other: Dataset[_Sample]) -> Dataset[_Sample]:
        return ChainDataset([self, other])


def _samples(dataset: Any, indices: Any) -> Any:
    if together := getattr(dataset, "__getitems__", None):
        return together(indices)
    return [dataset[index] for index in indices]


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Tensors of one length. A sample is a tuple with a row of each."""

    def __init__(self, *tensors: Tensor) -> None:
        lengths = [tensor.size(0) for tensor in tensors]
        if len(set(lengths)) > 1:
            raise AssertionError(f"TensorDataset: expected tensors of one length, got {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return self.tensors[0].size(0)


class StackDataset(Dataset[Any]):
    """Datasets of one length, side by side. A sample is a tuple, or a dict if they are named."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset: expected datasets either by position or by name")
        lengths = [len(dataset) for dataset in args or kwargs.values()]
        if len(set(lengths)) > 1:
            raise ValueError(f"StackDataset: expected datasets of one length, got {lengths}")
        self.datasets = args or kwargs
        self._length = lengths[0]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.datasets, dict):
            return {name: dataset[index] for name, dataset in self.datasets.items()}
        return tuple(dataset[index] for dataset in self.datasets)

    def __getitems__(self, indices: list[Any]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        parts = self.datasets.values() if isinstance(self.datasets, dict) else self.datasets
        rows = zip(*(_samples(dataset, indices) for dataset in parts), strict=True)
        if isinstance(self.datasets, dict):
            return [dict(zip(self.datasets, row, strict=True)) for row in rows]
        return list(rows)

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[_Sample]):
    """Datasets with indices, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        super().__init__()
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("ConcatDataset: expected at least one dataset")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset: an IterableDataset has no indices to join")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """The running total of the datasets' lengths."""
        return list(accumulate(map(len, sequence)))

    def __getitem__(self, idx: int) -> Any:
        if idx < -len(self):
            raise ValueError(f"ConcatDataset: index {idx} is outside {len(self)} samples")
        index = idx + len(self) if idx < 0 else idx
        part = bisect_right(self.cumulative_sizes, index)
        return self.datasets[part][index - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Streams of samples, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        super().__init__()
        self.datasets = datasets

    def __streams(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                name = type(dataset).__name__
                raise AssertionError(f"ChainDataset: expected an IterableDataset, got {name}")
            yield dataset

    def __iter__(self) -> Iterator[Any]:
        for stream in self.__streams():
            yield from stream

    def __len__(self) -> int:
        return sum(map(len, self.__streams()))


class Subset(Dataset[_Sample]):
    """The samples of a dataset at some indices."""

    def __init__(self, dataset: _Indexed[_Sample], indices: Sequence[int]) -> None:
        self.dataset: Any = dataset
        self.indices = indices

    def __getitem__(self, idx: Any) -> _Sample:
        if isinstance(idx, list):
            return self.dataset[[self.indices[index] for index in idx]]
        return self.dataset[self.indices[idx]]

    def __getitems__(self, indices: list[int]) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]
        return _samples(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: _Indexed[_Sample],
    lengths: Sequence[Any],
    generator: Generator | None = default_generator,
) -> list[Subset[_Sample]]:
    """Split a dataset at random into parts with these lengths, or these fractions of it."""
    total = len(dataset)  # type: ignore[arg-type]
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        if not all(0 <= fraction <= 1 for fraction in lengths):
            raise ValueError(f"random_split: expected fractions from 0 to 1, got {lengths}")
        lengths = [math.floor(total * fraction) for fraction in lengths]
        for spare in range(total - sum(lengths)):
            lengths[spare % len(lengths)] += 1
        if 0 in lengths:
            warnings.warn(f"random_split: a part is empty, with lengths {lengths}", stacklevel=2)
    if sum(lengths) != total or min(lengths, default=0) < 0:
        raise ValueError(f"random_split: lengths {lengths} don't divide up {total} samples")
    # A loader's worker has its own default generator, which None stands for.
    order = permutation(total, None if generator is default_generator else generator)
    bounds = pairwise(accumulate(lengths, initial=0))
    return [Subset(dataset, order[start:stop]) for start, stop in bounds]
