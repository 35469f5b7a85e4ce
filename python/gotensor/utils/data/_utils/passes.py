"""The iterators of a loader. They draw seeds and indices at the same moments as PyTorch's."""

from __future__ import annotations

import warnings
import weakref
from collections import deque
from itertools import cycle, filterfalse
from typing import TYPE_CHECKING, Any, Self

from gotensor import _C, _profiling
from gotensor.utils.data._utils.collate import _pinned
from gotensor.utils.data._utils.draws import new_seed
from gotensor.utils.data._utils.fetch import EndOfStream, Fetcher
from gotensor.utils.data._utils.worker import Job, Result, Task, WorkerInfo

if TYPE_CHECKING:
    from gotensor.utils.data.dataloader import DataLoader

_LABEL = "enumerate(DataLoader)#_{}DataLoaderIter.__next__"
_INLINE_LABEL, _WORKER_LABEL = _LABEL.format("SingleProcess"), _LABEL.format("MultiProcessing")


def _fetcher(loader: DataLoader[Any]) -> Fetcher:
    return Fetcher(loader.dataset, loader.collate_fn, loader._auto_collation, loader.drop_last)


class Pass:
    """Iterates over a loader's batches."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self._index_sampler = loader._index_sampler
        self._sampler_iter = iter(self._index_sampler)
        self._base_seed = new_seed(loader.generator)
        self._pin_ = loader.pin_memory and _C._cuda_count() > 0
        if loader.pin_memory and not self._pin_:
            warnings.warn("pin_memory=True has no effect without a GPU", stacklevel=4)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._index_sampler)

    def __getstate__(self) -> object:
        raise NotImplementedError("a pass over a loader can't be pickled or copied")


class InlinePass(Pass):
    """Makes each batch when it is asked for."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self.__fetcher = _fetcher(loader)
        self.__fetcher.restart()

    def __next__(self) -> Any:
        batch = _profiling.labelled(_INLINE_LABEL, self.__fetcher.fetch, next(self._sampler_iter))
        return _pinned(batch) if self._pin_ else batch


class WorkerPass(Pass):
    """Deals tasks to workers in turn, and collects their batches in the same order.

    Without `in_order`, a task goes to the least busy worker, and batches come as they are ready.

    Ctrl-C can land between any two steps, so `__in_flux` is set while the records here may
    disagree with the workers. If it is left set, the pass is over and its workers are replaced.
    """

    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self.__fetcher = _fetcher(loader)
        self.__init = loader.worker_init_fn
        self.__count = loader.num_workers
        self.__context = loader.multiprocessing_context
        self.__timeout = loader.timeout
        self.__ahead = loader.num_workers * (loader.prefetch_factor or 2)
        self.__in_order = loader.in_order
        self.__persistent = loader.persistent_workers
        self.__number = 0
        self.__in_flux = False
        self.__owed: deque[int] = deque()  # The worker of each task that is still out.
        self.__start_workers()
        self.__begin()

    def __start_workers(self) -> None:
        # A loader without workers is spared these imports.
        import multiprocessing

        from gotensor.utils.data._utils.processes import Crew, Worker

        context = self.__context or multiprocessing.get_context()
        self.__crew = Crew()
        self.__close = weakref.finalize(self, self.__crew.stop)
        for number in range(self.__count):
            info = WorkerInfo(
                number, self.__count, self._base_seed + number, self.__fetcher.dataset
            )
            self.__crew.workers.append(Worker(Job(info, self.__fetcher, self.__init), context))

    @property
    def _workers(self) -> list[Any]:
        return [worker.process for worker in self.__crew.workers]

    def _shutdown_workers(self) -> None:
        self.__owed.clear()
        self.__close()

    def __del__(self) -> None:
        # Iterators that wrap this one call it, to stop the workers at once.
        if hasattr(self, "_WorkerPass__close"):
            self._shutdown_workers()

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        is_sound, self.__in_flux = not self.__in_flux, True
        if not (is_sound and self.__close.alive and self.__crew.are_alive()):
            self._shutdown_workers()
            self._base_seed += self.__count  # The old seeds would repeat the old workers' draws.
            self.__start_workers()
        while self.__owed:
            self.__receive(self.__wait())
        self.__begin()
        self.__in_flux = False

    def __begin(self) -> None:
        self.__number += 1
        self._sampler_iter = iter(self._index_sampler)
        self.__turns = cycle(range(self.__count))
        self.__ended: set[int] = set()
        for _ in range(self.__ahead):
            self.__deal()

    def __deal(self) -> None:
        if len(self.__ended) == self.__count:
            return
        try:
            task = Task(self.__number, next(self._sampler_iter))
        except StopIteration:
            return
        number = next(filterfalse(self.__ended.__contains__, self.__turns))
        if not self.__in_order:
            number = min({*range(self.__count)} - self.__ended, key=self.__owed.count)
        self.__crew.workers[number].send(task)
        self.__owed.append(number)

    def __wait(self) -> int:
        awaited = [self.__owed[0]] if self.__in_order else self.__owed
        return self.__crew.wait(awaited, self.__timeout)

    def __receive(self, number: int) -> Result:
        self.__owed.remove(number)
        return self.__crew.workers[number].receive()

    def __collect(self, number: int) -> Result | None:
        """The result that was waited for, or None if its worker's stream has ended."""
        batch, error = self.__receive(number)
        if isinstance(error, EndOfStream):
            self.__ended.add(number)
        self.__deal()
        if number in self.__ended:
            return None
        return Result(_pinned(batch) if self._pin_ else batch, error)

    def __next__(self) -> Any:
        if self.__owed and self.__crew.is_inherited():
            raise RuntimeError(
                "this DataLoader iterator's workers belong to the parent process: "
                "iterate over the loader again"
            )
        if self.__in_flux:
            raise RuntimeError(
                "this DataLoader iterator lost its place to an earlier exception, such as Ctrl-C: "
                "iterate over the loader again"
            )
        while self.__owed:
            number = _profiling.labelled(_WORKER_LABEL, self.__wait)
            self.__in_flux = True
            result = self.__collect(number)
            self.__in_flux = False
            if result is None:
                continue
            if result.error is None:
                return result.batch
            try:
                raise result.error
            finally:
                del result  # A cycle through this frame would keep the workers running.
        if not self.__persistent:
            self._shutdown_workers()
        raise StopIteration
