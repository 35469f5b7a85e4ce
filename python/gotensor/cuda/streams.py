"""Queues of GPU work, and marks in them."""

from __future__ import annotations

from contextlib import AbstractContextManager

from gotensor import _C
from gotensor.cuda._devices import Place, current_device, set_device

__all__ = [
    "Event",
    "Stream",
    "StreamContext",
    "current_stream",
    "default_stream",
    "get_sync_debug_mode",
    "set_stream",
    "set_sync_debug_mode",
    "stream",
]


class Stream:
    """A queue of work on one GPU, which runs in order, and alongside that of other streams.

    A lower priority is more urgent. As a context manager it is the current stream within a block.
    """

    def __init__(self, device: Place = None, priority: int = 0) -> None:
        self._bind(device, _C._stream_new(device, priority))

    def _bind(self, device: Place, handle: int) -> Stream:
        self.device = _C.device("cuda", _C._cuda_index(device))
        self.cuda_stream = handle
        self._blocks: list[AbstractContextManager[None]] = []
        return self

    @property
    def priority(self) -> int:
        """The stream's priority."""
        return _C._stream_priority(self.device, self.cuda_stream)

    def query(self) -> bool:
        """Whether all work in the stream is complete."""
        return _C._stream_query(self.device, self.cuda_stream)

    def synchronize(self) -> None:
        """Wait for all work in the stream."""
        _C._stream_synchronize(self.device, self.cuda_stream)

    def record_event(self, event: Event | None = None) -> Event:
        """Put an event, by default a new one, at the present end of the stream."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Hold later work back until an event has happened."""
        _C._stream_wait(self.device, self.cuda_stream, event._event)

    def wait_stream(self, stream: Stream) -> None:
        """Hold later work back until what is now in another stream is complete."""
        self.wait_event(stream.record_event())

    def __enter__(self) -> Stream:
        self._blocks.append(stream(self))
        self._blocks[-1].__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._blocks.pop().__exit__(None, None, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[_C.device, int]:
        return self.device, self.cuda_stream

    def __repr__(self) -> str:
        return f"<gotensor.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class Event:
    """A mark in a stream, to wait for or, with `enable_timing`, to measure time from."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise NotImplementedError("events can't be shared between processes")
        self._event = _C._event_new(bool(enable_timing), bool(blocking))
        self.device: _C.device | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Move the event to the present end of a stream, by default the current one."""
        stream = stream or current_stream()
        _C._stream_record(stream.device, stream.cuda_stream, self._event)
        self.device = stream.device

    def wait(self, stream: Stream | None = None) -> None:
        """Hold a stream's later work back until the event has happened."""
        (stream or current_stream()).wait_event(self)

    def query(self) -> bool:
        """Whether the event has happened."""
        return _C._event_query(self._event)

    def synchronize(self) -> None:
        """Wait for the event."""
        _C._event_synchronize(self._event)

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to another. Both must have happened."""
        return _C._event_elapsed(self._event, end_event._event)


def current_stream(device: Place = None) -> Stream:
    """The stream that the calling thread's work on a GPU goes to."""
    return Stream.__new__(Stream)._bind(device, _C._stream_current(device))


def default_stream(device: Place = None) -> Stream:
    """The stream that is current on a GPU until another is chosen."""
    return Stream.__new__(Stream)._bind(device, 0)


def set_stream(stream: Stream | None) -> None:
    """Make a stream and its GPU the calling thread's current ones. None changes nothing."""
    if stream is not None:
        _C._stream_select(stream.device, stream.cuda_stream)
        set_device(stream.device)


class StreamContext:
    """Makes a stream and its GPU the current ones within a block. None changes nothing."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        if self.stream is not None:
            self._outer = current_device(), current_stream(self.stream.device)
            set_stream(self.stream)

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            set_stream(self._outer[1])
            set_device(self._outer[0])


def stream(stream: Stream | None) -> StreamContext:
    """Make a stream and its GPU the current ones within a block. None changes nothing."""
    return StreamContext(stream)


_SYNC_DEBUG_MODES = {"default": 0, "warn": 1, "error": 2, 0: 0, 1: 1, 2: 2}


def set_sync_debug_mode(debug_mode: int | str) -> None:
    """Make a wait for a stream or a blocking copy silent ("default"), "warn", or an "error"."""
    if debug_mode not in _SYNC_DEBUG_MODES:
        raise RuntimeError(f"the mode is one of {list(_SYNC_DEBUG_MODES)}, got {debug_mode!r}")
    _C._cuda_wait_report(_SYNC_DEBUG_MODES[debug_mode])


def get_sync_debug_mode() -> int:
    """What `set_sync_debug_mode` set, as 0, 1 or 2."""
    return _C._cuda_wait_report()
