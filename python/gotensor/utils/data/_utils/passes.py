"""The iterators of a loader. They draw seeds and indices at the same moments as PyTorch's."""

from __future__ import annotations

import warnings
import weakref
from collections import deque
from itertools import cycle
from typing import TYPE_CHECKING, Any, Self

from gotensor import _C
from gotensor.utils.data._utils.collate import _pinned
from gotensor.utils.data._utils.draws import new_seed
from gotensor.utils.data._utils.fetch import EndOfStream, Fetcher
from gotensor.utils.data._utils.threads import ThreadWorker, own_copy
from gotensor.utils.data._utils.worker import WorkerInfo, _Job, _Task

if TYPE_CHECKING:
    from gotensor.utils.data.dataloader import DataLoader


def _fetcher(loader: DataLoader[Any], dataset: Any) -> Fetcher:
    return Fetcher(dataset, loader.collate_fn, loader._auto_collation, loader.drop_last)


class Pass:
    """Iterates over a loader's batches."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self._sampler = loader._index_sampler
        self._indices = iter(self._sampler)
        self._seed = new_seed(loader.generator)
        self._pin = loader.pin_memory and _C._cuda_count() > 0
        if loader.pin_memory and not self._pin:
            warnings.warn("pin_memory=True has no effect without a GPU", stacklevel=4)

    def _batch(self) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return _pinned(self._batch()) if self._pin else self._batch()

    def __len__(self) -> int:
        return len(self._sampler)


class InlinePass(Pass):
    """Makes each batch when it is asked for."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._fetcher = _fetcher(loader, loader.dataset)
        self._fetcher.restart()

    def _batch(self) -> Any:
        return self._fetcher.fetch(next(self._indices))


def _stop(workers: list[Any]) -> None:
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.join()


class WorkerPass(Pass):
    """Deals tasks to workers in turn, and collects their batches in the same order."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self._timeout = loader.timeout or None
        self._ahead = loader.num_workers * (loader.prefetch_factor or 2)
        self._persistent = loader.persistent_workers
        self._number = 0
        self._owed: deque[int] = deque()  # The worker of each task that is still out.
        self._workers: list[Any] = []
        self._close = weakref.finalize(self, _stop, self._workers)
        for number in range(loader.num_workers):
            self._workers.append(self._start(loader, number))
        self.restart()

    def _start(self, loader: DataLoader[Any], number: int) -> Any:
        spawned = loader._spawns()
        dataset = loader.dataset if spawned else own_copy(loader.dataset, {})
        info = WorkerInfo(number, loader.num_workers, self._seed + number, dataset)
        job = _Job(info, _fetcher(loader, dataset), loader.worker_init_fn)
        if not spawned:
            return ThreadWorker(job)
        from gotensor.utils.data._utils.processes import ProcessWorker

        return ProcessWorker(job)

    def _shutdown_workers(self) -> None:
        self._owed.clear()
        self._close()

    def restart(self) -> None:
        while self._owed:
            self._collect()
        self._number += 1
        self._indices = iter(self._sampler)
        self._turns = cycle(range(len(self._workers)))
        self._ended: set[int] = set()
        for _ in range(self._ahead):
            self._deal()

    def _deal(self) -> None:
        if len(self._ended) == len(self._workers):
            return
        try:
            task = _Task(self._number, next(self._indices))
        except StopIteration:
            return
        number = next(number for number in self._turns if number not in self._ended)
        self._workers[number].send(task)
        self._owed.append(number)

    def _collect(self) -> tuple[int, Any]:
        number = self._owed[0]
        if (result := self._workers[number].receive(self._timeout)) is None:
            raise RuntimeError(f"DataLoader worker {number} gave no batch in {self._timeout} s")
        return self._owed.popleft(), result

    def _batch(self) -> Any:
        while self._owed:
            number, (batch, error) = self._collect()
            if isinstance(error, EndOfStream):
                self._ended.add(number)
            self._deal()
            if number in self._ended:
                continue
            if error is None:
                return batch
            error.add_note(f"This happened in DataLoader worker {number}.")
            try:
                raise error
            finally:
                del error  # A cycle through this frame would keep the workers running.
        if not self._persistent:
            self._shutdown_workers()
        raise StopIteration
