"""`--cuda-on-cpu`: the CPU holds and computes CUDA tensors.

The engine keeps their devices apart. What is left for this module is the driver's part: it takes
the place of the extension's functions that would ask a GPU. Work is complete once a call returns,
so a stream is only a name, and an event only a time.
"""

from __future__ import annotations

import os
from itertools import count
from threading import local
from time import perf_counter
from typing import Any

from gotensor import _C
from gotensor._launcher import children

enabled = False


def enable() -> None:
    """Put CUDA on the CPU, for the rest of this process and in the interpreters that it starts."""
    global enabled
    if not enabled:
        _C._hosted_enable()
        vars(_C).update(_DRIVER)
        children.pass_on(children.CUDA_ON_CPU)
        enabled = True


def _host_bytes(pages: str) -> int:
    return os.sysconf(pages) * os.sysconf("SC_PAGE_SIZE")


def _properties(device: Any) -> tuple[str, int, int, int, int]:
    _C._cuda_index(device)
    # The capability is the first that has bfloat16.
    return "CPU (--cuda-on-cpu)", 8, 0, _host_bytes("SC_PHYS_PAGES"), _C.get_num_threads()


def _memory(device: Any) -> tuple[int, ...]:
    in_use, peak = _C._hosted_memory(device)
    return in_use, in_use, peak, peak


def _nothing_pending(device: Any, *others: object) -> None:
    _C._cuda_index(device)


class _Thread(local):
    def __init__(self) -> None:
        self.streams: dict[int, int] = {}


_thread = _Thread()
_handles = count(1)
_priorities: dict[int, int] = {}


def _new_stream(device: Any, priority: int) -> int:
    handle = next(_handles)
    if priority:
        _priorities[handle] = priority
    return handle


def _select_stream(device: Any, stream: int) -> None:
    _thread.streams[_C._cuda_index(device)] = stream


class _Event:
    def __init__(self, timed: bool, blocking: bool) -> None:
        self.timed = timed
        self.seconds: float | None = None


def _record(device: Any, stream: int, event: _Event) -> None:
    event.seconds = perf_counter()


def _elapsed(start: _Event, end: _Event) -> float:
    if not (start.timed and end.timed):
        raise ValueError("elapsed time needs two events that were created with timing enabled")
    if start.seconds is None or end.seconds is None:
        raise ValueError("elapsed time needs two events that have been recorded")
    return 1000 * (end.seconds - start.seconds)


_DRIVER = {
    "_cuda_count": lambda: 1,
    "_cuda_initialized": lambda: True,
    "_cuda_version": lambda: "13.0",
    "_cuda_properties": _properties,
    "_cuda_synchronize": _nothing_pending,
    "_cuda_memory": _memory,
    "_cuda_driver_memory": lambda _: (_host_bytes("SC_AVPHYS_PAGES"), _host_bytes("SC_PHYS_PAGES")),
    "_cuda_reset_peaks": lambda device: _C._hosted_memory(device, True),
    "_cuda_empty_cache": _nothing_pending,
    "_stream_new": _new_stream,
    "_stream_current": lambda device: _thread.streams.get(_C._cuda_index(device), 0),
    "_stream_select": _select_stream,
    "_stream_priority": lambda device, stream: _priorities.get(stream, 0),
    "_stream_query": lambda device, stream: True,
    "_stream_synchronize": _nothing_pending,
    "_stream_wait": _nothing_pending,
    "_stream_record": _record,
    "_stream_uses": _nothing_pending,
    "_event_new": _Event,
    "_event_query": lambda event: True,
    "_event_synchronize": lambda event: None,
    "_event_elapsed": _elapsed,
}
