"""Averages parameters' gradients over the ranks, a bucket at a time, while backward goes on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import gotensor
from gotensor._C import Tensor

_FIRST_BUCKET_BYTES = 1 << 20


def buckets(tensors: list[Tensor], capacity: int, first: int | None = None) -> list[list[Tensor]]:
    """The tensors in lists of one dtype and device, each ending once it has `capacity` bytes."""
    full: list[list[Tensor]] = []
    filling: dict[object, tuple[list[Tensor], int]] = {}
    for tensor in tensors:
        kind = tensor.dtype, tensor.device
        bucket, size = filling.pop(kind, ([], 0))
        bucket.append(tensor)
        if size + tensor.nbytes < (capacity if full or first is None else min(first, capacity)):
            filling[kind] = bucket, size + tensor.nbytes
        else:
            full.append(bucket)
    return full + [bucket for bucket, _ in filling.values()]


def flattened(tensors: list[Tensor], capacity: int) -> Iterator[Tensor]:
    """Each bucket as one vector, which is written back once the caller has changed it."""
    for bucket in buckets([tensor.data for tensor in tensors], capacity):
        flat = gotensor.cat([tensor.reshape(-1) for tensor in bucket])
        yield flat
        for tensor, part in zip(bucket, flat.split([t.numel() for t in bucket]), strict=True):
            tensor.copy_(part.view(tensor.shape))


def _is_sparse(gradient: Tensor | None) -> bool:
    return gradient is not None and gradient.is_sparse


def _mark(gradient: Tensor | None) -> tuple[Tensor | None, int]:
    return gradient, 0 if gradient is None else gradient._version


class Averager:
    """Sends each bucket as soon as its gradients, and those of the buckets before it, are there.

    So every rank sends the same buckets in the same order, whichever parameters it used. The sums
    are stored only when the pass has ended. A gradient that has changed on any rank since it was
    sent, as under a reentrant checkpoint, is then averaged again, along with the sparse ones.
    """

    def __init__(
        self, parameters: list[Tensor], sparse: set[Tensor], group: Any, capacity: int
    ) -> None:
        self._parameters, self._group, self._capacity = parameters, group, capacity
        self._dense = [
            p for p in reversed(parameters) if p not in sparse
        ]  # As backward meets them.
        self._used: set[Tensor] = set()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._waiting: list[list[Tensor]] | None = None
        self._ready: set[Tensor] = set()
        self._works: list[Any] = []
        # For each parameter that has been sent, its gradient's mark and the place of its sum.
        self._sent: dict[Tensor, tuple[tuple[Tensor | None, int], Tensor]] = {}

    def note(self, parameter: Tensor, is_averaging: bool) -> None:
        """A pass has added to a parameter's gradient."""
        self._used.add(parameter)
        if is_averaging and self._group.size() > 1:
            self._ready.add(parameter)
            self._send(only_ready=True)
            # MPI moves data only while it is called.
            self._works = [w for w in self._works if not w.is_completed() or w._error is not None]

    def _send(self, only_ready: bool) -> None:
        from gotensor.distributed._reductions import begin_sum

        if self._waiting is None:  # A parameter may have changed its dtype or device.
            self._waiting = buckets(self._dense, self._capacity, _FIRST_BUCKET_BYTES)[::-1]
        while self._waiting and (not only_ready or self._is_ready(self._waiting[-1])):
            bucket = self._waiting.pop()
            gradients = [None if _is_sparse(p.grad) else p.grad for p in bucket]
            work, sums = begin_sum(bucket, gradients, self._group)
            self._works.append(work)
            for parameter, total in zip(bucket, sums, strict=True):
                self._sent[parameter] = _mark(parameter.grad), total

    def _is_ready(self, bucket: list[Tensor]) -> bool:
        return all(parameter in self._ready for parameter in reversed(bucket))

    def _is_outdated(self, parameter: Tensor) -> bool:
        if parameter not in self._sent:
            return True
        (sent, version), (now, current) = self._sent[parameter][0], _mark(parameter.grad)
        return sent is not now or version != current

    def finish(self) -> None:
        """The pass has ended: wait for the sums, and store the averages."""
        try:
            if self._group.size() > 1:
                self._send(only_ready=False)
                self._store()
        finally:
            self._used = set()
            self._start_afresh()

    def _store(self) -> None:
        group, distributed = self._group, gotensor.distributed
        local = [
            (p in self._used and p.grad is not None, _is_sparse(p.grad), self._is_outdated(p))
            for p in self._parameters
        ]
        anywhere = gotensor.tensor(local, device="cpu")
        distributed.all_reduce(anywhere, distributed.ReduceOp.MAX, group)
        for work in self._works:
            work.wait()
        again = []
        for parameter, flags in zip(self._parameters, anywhere.tolist(), strict=True):
            is_used, is_sparse, is_outdated = flags
            if not is_used:
                continue
            if parameter.grad is None:
                zeros = gotensor.zeros_like(parameter)
                parameter.grad = zeros.to_sparse(1) if is_sparse else zeros
            if is_sparse:
                parameter.grad = parameter.grad.detach() / group.size()
                distributed.all_reduce(parameter.grad, group=group)
            elif is_outdated:
                again.append(parameter.grad)
            else:
                parameter.grad.data.copy_(self._sent[parameter][1].div_(group.size()))
        for flat in flattened(again, self._capacity):
            distributed.all_reduce(flat, distributed.ReduceOp.AVG, group)
