"""Reads one batch from a dataset."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from gotensor.utils.data.dataset import IterableDataset, _samples


class EndOfStream(StopIteration):
    """An IterableDataset has no further batch."""


@dataclass
class Fetcher:
    dataset: Any
    collate: Callable[[Any], Any]
    batched: bool
    drop_last: bool
    _stream: Iterator[Any] = field(init=False, default=iter(()))

    def restart(self) -> None:
        if isinstance(self.dataset, IterableDataset):
            self._stream = iter(self.dataset)

    def close(self) -> None:
        """Drops the stream, so that a generator's `finally` runs."""
        self._stream = iter(())

    def fetch(self, index: Any) -> Any:
        """The batch for a list of indices, or if not `batched`, the sample for one."""
        if not isinstance(self.dataset, IterableDataset):
            data = _samples(self.dataset, index) if self.batched else self.dataset[index]
            return self.collate(data)
        wanted = len(index) if self.batched else 1
        samples = list(islice(self._stream, wanted))
        if len(samples) < wanted:
            self.close()  # Some iterators start over if they are asked again.
            if self.drop_last or not samples:
                raise EndOfStream
        return self.collate(samples if self.batched else samples[0])
