"""The calls to mpi4py. Importing this module starts MPI, so a world of one never does.

Every operation is nonblocking, and is polled. That lets a wait end on Ctrl-C, on a timeout, and
when a rank that it needs has left, where MPI itself would wait for ever.
"""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from multiprocessing.util import Finalize
from typing import Any

from gotensor._launcher.mpirun import NEEDS_MPI4PY
from gotensor.distributed import _joining

_STARTS_MPI = "mpi4py.MPI" not in sys.modules
try:
    import mpi4py

    mpi4py.rc.finalize = False  # A forked child would do it too, as it exits.
    from mpi4py import MPI
    from mpi4py.run import set_abort_status
except ImportError as error:
    raise ImportError(NEEDS_MPI4PY, name="mpi4py") from error

_SECONDS_TO_SPIN = 0.05
_SECONDS_TO_NAP = 1e-4
# How long a message may still be on its way after its other end has left.
_SECONDS_IN_FLIGHT = 5
# Users' tags come after these.
_COLLECTIVE_TAG, _FIRST_USER_TAG = 0, 1

_OWNER = os.getpid()
_farewells = MPI.COMM_WORLD.Dup()
_introductions = MPI.COMM_WORLD.Dup()
# How many collectives this rank has begun by lane and set of ranks, and each that has left had.
_begun: Counter[tuple[int, ...]] = Counter()
_begun_by_leaver: dict[int, Counter[tuple[int, ...]]] = {}
# MPI gives up on a collective that fails here, so others mustn't count on this rank's part.
_before_failure: dict[tuple[int, ...], int] = {}


def _require_own_process() -> None:
    if os.getpid() != _OWNER:
        raise RuntimeError(
            "MPI can't be used in a process that a rank has forked: communicate in the rank itself"
        )


def place() -> tuple[int, int]:
    """This process's rank, and the number of ranks."""
    _require_own_process()
    return MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size


def _hear_farewells() -> None:
    while message := _farewells.improbe():
        rank, begun = message.recv()
        _begun_by_leaver[rank] = begun


@atexit.register
def _leave() -> None:
    if os.getpid() != _OWNER or MPI.Is_finalized():
        return
    if hasattr(sys, "last_value"):  # An uncaught exception is ending this rank, and so ends all.
        sys.stdout.flush()
        set_abort_status(1)
        return
    rank, size = place()
    sound = Counter({**_begun, **_before_failure})
    sent = [_farewells.isend((rank, sound), other) for other in range(size)]
    # Staying until all have left also delivers what this rank sent and never waited for.
    while len(_begun_by_leaver) < size:
        if _joining.is_cut_off():
            return
        time.sleep(10 * _SECONDS_TO_NAP)
        _hear_farewells()
    MPI.Request.waitall(sent)
    if _STARTS_MPI:
        MPI.Finalize()
    _joining.leave()


if _joining.has_joined():  # A forked process of `multiprocessing` may run only these as it ends.
    Finalize(None, _leave, exitpriority=-100)


class Transfer:
    """Requests in progress. It keeps their arrays alive, so it must itself be kept until done."""

    def __init__(
        self,
        requests: list[Any],
        arrays: object,
        deserters: Callable[[], list[int]],
        expected_bytes: Sequence[int] = (),
        on_failure: Callable[[], object] = lambda: None,
    ) -> None:
        """`expected_bytes` belongs to the first requests, which receive."""
        self._requests, self._arrays, self._deserters = requests, arrays, deserters
        self._expected_bytes, self._on_failure = expected_bytes, on_failure
        self._statuses = [MPI.Status() for _ in requests]

    def is_done(self) -> bool:
        if not any(self._requests):
            return True
        _require_own_process()
        try:
            if not MPI.Request.Testall(self._requests, self._statuses):
                return False
        except MPI.Exception as error:
            self._on_failure()
            raise RuntimeError(f"{error}: do the ranks' tensors differ in size?") from None
        for status, expected in zip(self._statuses, self._expected_bytes, strict=False):
            if (got := status.Get_count()) != expected:
                raise RuntimeError(f"another rank sent {got} bytes for a tensor of {expected}")
        return True

    def source(self) -> int:
        """The group's rank that the first request received from."""
        return self._statuses[0].source

    def wait(self, timeout: float) -> None:
        start = time.monotonic()
        while not self.is_done():
            now = time.monotonic()
            if now - start < _SECONDS_TO_SPIN:
                os.sched_yield()
                continue
            _hear_farewells()
            if gone := self._deserters():
                raise RuntimeError(f"rank {gone[0]} has exited, so this operation can't complete")
            if _joining.is_cut_off():
                raise RuntimeError("another rank has died, so this operation can't complete")
            if now - start > timeout:
                raise RuntimeError(f"timed out after waiting {timeout:g} s for the other ranks")
            time.sleep(_SECONDS_TO_NAP)


class Channel:
    """Moves flat NumPy arrays among some ranks, which its methods number from 0."""

    def __init__(self, ranks: Sequence[int], timeout: float, lane: int = 0) -> None:
        """The collectives of each `lane` have an order of their own."""
        _require_own_process()
        self._ranks, self._key = tuple(ranks), (lane, *ranks)
        # Making a communicator blocks, so first see that every member has come this far.
        greetings = [
            start(bytearray(), rank, _COLLECTIVE_TAG)
            for start in (_introductions.Irecv, _introductions.Isend)
            for rank in ranks
        ]
        self._collective(greetings, None).wait(timeout)
        self._group_comm = MPI.COMM_WORLD.Create_group(MPI.COMM_WORLD.group.Incl(ranks))

    @property
    def _comm(self) -> Any:
        _require_own_process()
        return self._group_comm

    def _collective(
        self, requests: list[Any], arrays: object, expected_bytes: Sequence[int] = ()
    ) -> Transfer:
        ranks, key = self._ranks, self._key
        number = _begun[key] = _begun[key] + 1

        def deserters() -> list[int]:
            leavers = _begun_by_leaver.items()
            return [rank for rank, begun in leavers if rank in ranks and begun[key] < number]

        def note_failure() -> None:
            _before_failure.setdefault(key, number - 1)

        return Transfer(requests, arrays, deserters, expected_bytes, note_failure)

    def _between(
        self, request: Any, array: Any, peer: int | None, *expected_bytes: int
    ) -> Transfer:
        peers = set(self._ranks) - {place()[0]} if peer is None else {self._ranks[peer]}
        since: float | None = None

        def deserters() -> list[int]:
            nonlocal since
            if not peers <= _begun_by_leaver.keys():
                return []
            since = since or time.monotonic()
            return sorted(peers) if time.monotonic() - since > _SECONDS_IN_FLIGHT else []

        return Transfer([request], array, deserters, expected_bytes)

    def reduce(self, array: Any, operation: str) -> Transfer:
        """Combine the ranks' arrays, in place on each, by MPI's operation of that name."""
        request = self._comm.Iallreduce(MPI.IN_PLACE, array, getattr(MPI, operation))
        return self._collective([request], array)

    def broadcast(self, array: Any, root: int, size: Any) -> Transfer:
        """Overwrite the others' bytes with the root's. `size` goes too, for them to check by."""
        requests = [self._comm.Ibcast(each, root) for each in (size, array)]
        return self._collective(requests, (size, array))

    def exchange(self, outgoing: dict[int, Any], incoming: dict[int, Any]) -> Transfer:
        """Send bytes to some ranks, and receive from some. All ranks call it, if only with none."""
        requests = [self._comm.Irecv(a, rank, _COLLECTIVE_TAG) for rank, a in incoming.items()]
        requests += [self._comm.Isend(a, rank, _COLLECTIVE_TAG) for rank, a in outgoing.items()]
        return self._collective(requests, (outgoing, incoming), [*map(len, incoming.values())])

    def send(self, array: Any, peer: int, tag: int) -> Transfer:
        return self._between(self._comm.Isend(array, peer, _FIRST_USER_TAG + tag), array, peer)

    def receive(self, array: Any, peer: int | None, tag: int) -> Transfer:
        source = MPI.ANY_SOURCE if peer is None else peer
        request = self._comm.Irecv(array, source, _FIRST_USER_TAG + tag)
        return self._between(request, array, peer, len(array))
