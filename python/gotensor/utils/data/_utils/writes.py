"""Notices writes to the tensors that worker threads share with their dataset."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from itertools import islice

from gotensor._C import Tensor

_MOST_WATCHED = 1000


class WriteWatch:
    def __init__(self, tensors: Iterable[Tensor]) -> None:
        # Parameters are written by an optimizer, and not by workers.
        data = (tensor for tensor in tensors if not tensor.requires_grad)
        self._tensors = list(islice(data, _MOST_WATCHED))
        self.restart()

    def restart(self) -> None:
        """Accepts what has been written so far."""
        self._versions = [tensor._version for tensor in self._tensors]
        self._batches = 0

    def after_batch(self, *, is_last: bool) -> None:
        self._batches += 1
        # Looking ever less often keeps the cost from growing with the number of batches.
        if not is_last and self._batches.bit_count() > 1:
            return
        for tensor, version in zip(self._tensors, self._versions, strict=True):
            if tensor._version != version and not tensor.is_shared():
                self._tensors, self._versions = [], []
                warnings.warn(
                    f"the dataset's tensor of shape {list(tensor.shape)} was written in place "
                    "during a DataLoader's pass. The workers are threads that share it, so the "
                    "write lasts and changes later samples, where a PyTorch worker has a private "
                    "copy. Call clone() on a sample before writing to it, or pass "
                    "multiprocessing_context='spawn'. If the tensor is meant to be shared, call "
                    "its share_memory_()",
                    stacklevel=4,
                )
                return
