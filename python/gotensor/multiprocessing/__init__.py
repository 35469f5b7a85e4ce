"""Python's multiprocessing, which sends tensors through shared memory, and `spawn`."""

import multiprocessing as _standard
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from multiprocessing import *  # noqa: F403
from typing import Any as _Any

from gotensor.multiprocessing import reductions as reductions
from gotensor.multiprocessing.spawn import (
    ProcessContext,
    ProcessExitedException,
    ProcessRaisedException,
    SpawnContext,
    spawn,
    start_processes,
)

_STRATEGIES = ("file_descriptor", "file_system")
_strategy = _STRATEGIES[0]


def get_all_sharing_strategies() -> set[str]:
    """The names that set_sharing_strategy accepts."""
    return set(_STRATEGIES)


def get_sharing_strategy() -> str:
    """The name that was last set."""
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Store a strategy's name. Memory is shared in the same way under each."""
    global _strategy
    if new_strategy not in _STRATEGIES:
        raise ValueError(f"the strategy must be one of {_STRATEGIES}, got {new_strategy!r}")
    _strategy = new_strategy


def __getattr__(name: str) -> _Any:
    if name.isidentifier() and name[0] != "_" and _find_spec(f"multiprocessing.{name}"):
        return _import_module(f"multiprocessing.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "ProcessContext",
    "ProcessExitedException",
    "ProcessRaisedException",
    "SpawnContext",
    "get_all_sharing_strategies",
    "get_sharing_strategy",
    "set_sharing_strategy",
    "spawn",
    "start_processes",
]
__all__ += _standard.__all__
