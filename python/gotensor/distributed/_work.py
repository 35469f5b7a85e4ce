"""Operations in progress, and the host memory that they work on."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np

from gotensor import _C
from gotensor._C import Tensor

if TYPE_CHECKING:
    from gotensor.distributed._groups import ProcessGroup
    from gotensor.distributed._mpi import Transfer


class Staged:
    """Contiguous host memory of a tensor's shape, as a tensor and as a flat array of bytes.

    It comes from the C library: MPI watches that one's frees, to keep a network card's map true.
    """

    def __init__(self, like: Tensor, dtype: _C.dtype | None = None) -> None:
        require_dense(like)
        dtype = dtype or like.dtype
        self.array = np.empty(like.numel() * dtype.itemsize, np.uint8)
        address = self.array.ctypes.data
        self.tensor = _C._from_owner(address, like.shape, dtype, None, None, self.array, False)

    @classmethod
    def copy_of(cls, tensor: Tensor, dtype: _C.dtype | None = None) -> Staged:
        staged = cls(tensor, dtype)
        staged.tensor.copy_(tensor.detach())
        return staged


def require_dense(tensor: object) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"expected a tensor, got {type(tensor).__name__}")
    if tensor.layout is not _C.strided:
        raise RuntimeError("only all_reduce takes a sparse tensor: use .to_dense() first")


def deliver(target: Tensor, result: Tensor) -> None:
    """Overwrite a tensor as communication does: unseen by autograd."""
    target.data.copy_(result.reshape(target.shape))


# What MPI may still read or write, in the order in which it was begun.
_unfinished: dict[Work, None] = {}


class Work:
    """An operation that has begun. Its tensors hold the result once it is seen to be complete."""

    def __init__(
        self,
        transfer: Transfer | None,
        timeout: float,
        finish: Callable[[], object] | None = None,
        results: list[Tensor] | None = None,
    ) -> None:
        self._transfer, self._timeout, self._finish = transfer, timeout, finish
        self._results = results or []
        self._source = -1
        self._error: RuntimeError | None = None
        _unfinished[self] = None
        if transfer is None:
            self._complete()

    def _complete(self) -> None:
        finish, self._finish = self._finish, None
        _unfinished.pop(self, None)
        if finish is not None:
            finish()
        self._transfer = None

    def is_completed(self) -> bool:
        """Whether `wait` would return, or raise, at once."""
        try:
            if self._transfer is not None and self._error is None and self._transfer.is_done():
                self._complete()
        except RuntimeError as error:
            self._error = error
        return self._transfer is None or self._error is not None

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Wait for the operation, by default for as long as its group's timeout. Returns True."""
        if self._error is not None:
            raise self._error
        if self._transfer is not None:
            try:
                self._transfer.wait(timeout.total_seconds() if timeout else self._timeout)
                self._complete()
            except RuntimeError as error:
                self._error = error
                raise
        return True

    def result(self) -> list[Tensor]:
        """Wait, and return the tensors that the operation wrote."""
        self.wait()
        return self._results

    def _source_rank(self) -> int:
        """The rank that a complete `irecv` received from."""
        return self._source


def finish_completed() -> None:
    """Give their results to the operations that are complete, even if nothing waits for them."""
    for work in list(_unfinished):
        work.is_completed()


def conclude(work: Work, group: ProcessGroup, async_op: bool) -> Work | None:
    """The outcome of a collective: its Work, or None once it and those before it are complete."""
    group._background = [earlier for earlier in group._background if earlier._transfer is not None]
    group._background.append(work)
    if async_op:
        return work
    while group._background:
        group._background.pop(0).wait()
    finish_completed()
    return None
