"""What a process holds ready for the receiver of a pickle, who fetches it over a socket.

That is how multiprocessing passes a descriptor. But an offer decides only then what to hand over,
and a receiver can tell, once the sender has gone, whether the pickle's own copy is still good.
"""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from multiprocessing import resource_sharer, util
from multiprocessing.reduction import recv_handle, send_handle
from typing import Any

_server: Any = resource_sharer._resource_sharer  # type: ignore[attr-defined]
_pending: set[Offer] = set()


class Offer:
    """A subclass says what is handed over."""

    def __init__(self) -> None:
        # An empty file of this name says that the offer was outdated when its process ended.
        self._notice = os.path.join(tempfile.gettempdir(), f"gotensor-{os.urandom(16).hex()}")
        self._has_notice = False

    def answer(self, request: Any) -> tuple[Any, int | None]:
        """A reply that pickles, and a descriptor or None. The descriptor stays the offer's."""
        raise NotImplementedError

    def is_outdated(self) -> bool:
        """Whether a receiver that comes too late would get something else than it should."""
        return False

    def ticket(self) -> Ticket:
        """Start to serve the offer, which can be fetched once."""
        _pending.add(self)
        return Ticket(_server.register(self._serve, lambda: _pending.discard(self)), self._notice)

    def _serve(self, connection: Any, receiver: int) -> None:
        reply, descriptor = self.answer(connection.recv())
        connection.send((reply, descriptor is not None))
        if descriptor is not None:
            send_handle(connection, descriptor, receiver)
        if self._has_notice:
            with suppress(FileNotFoundError):
                os.remove(self._notice)

    def _leave_notice(self) -> None:
        if not self._has_notice and self.is_outdated():
            self._has_notice = True
            open(self._notice, "x").close()


class Missed(Exception):
    """The sender has ended. `is_harmless` if it did so in good order, and nothing was outdated."""

    def __init__(self, is_harmless: bool) -> None:
        self.is_harmless = is_harmless


class Ticket:
    """What a pickle holds of an offer."""

    def __init__(self, place: tuple[str, int], notice: str) -> None:
        self._place, self._notice = place, notice

    def fetch(self, request: Any = None) -> tuple[Any, int | None]:
        """The offer's answer. The descriptor is the caller's to close."""
        try:
            with _server.get_connection(self._place) as connection:
                connection.send(request)
                reply, has_descriptor = connection.recv()
                return reply, recv_handle(connection) if has_descriptor else None
        except (ConnectionError, EOFError, FileNotFoundError) as error:
            with suppress(FileNotFoundError):
                os.remove(self._notice)
                raise Missed(False) from error
            # A process that is killed leaves its socket behind.
            raise Missed(not os.path.exists(self._place[0])) from error


def _leave_notices() -> None:
    for offer in list(_pending):
        offer._leave_notice()


def _close() -> None:
    # A queue's thread may have opened the socket too late for multiprocessing to remove it.
    if _pending and _server._address is not None:
        with suppress(FileNotFoundError):
            os.remove(_server._address)


def _watch_exit(_: object = None) -> None:
    # multiprocessing removes the socket at priority 0, and flushes its queues at -5.
    util.Finalize(None, _leave_notices, exitpriority=1)
    util.Finalize(None, _close, exitpriority=-6)


_watch_exit()
util.register_after_fork(_watch_exit, _watch_exit)
