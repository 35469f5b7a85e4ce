"""Python's multiprocessing, with spawn as the default start method, and with tensors shared."""

import multiprocessing as _standard
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from multiprocessing.context import BaseContext as _BaseContext
from multiprocessing.context import DefaultContext as _DefaultContext
from multiprocessing.process import BaseProcess as _BaseProcess
from typing import Any as _Any

from gotensor import _sharing  # noqa: F401
from gotensor.multiprocessing.spawn import (
    ProcessContext,
    ProcessExitedException,
    ProcessRaisedException,
    SpawnContext,
    spawn,
    start_processes,
)

# Python's own default becomes fork as soon as anything asks for it, so this module has another.
_context: _Any = _DefaultContext(_standard.get_context("spawn"))
_STRATEGIES = ("file_descriptor", "file_system")
_strategy = _STRATEGIES[0]


class Process(_BaseProcess):
    """A process that is started by this module's start method."""

    _start_method = None

    @staticmethod
    def _Popen(process: _BaseProcess) -> _Any:
        return _context.get_context().Process._Popen(process)

    @staticmethod
    def _after_fork() -> None:
        _context.get_context().Process._after_fork()


def get_context(method: str | None = None) -> _BaseContext:
    """The context of a start method, by default this module's."""
    return _context.get_context(method)


def set_start_method(method: str | None, force: bool = False) -> None:
    """Choose the start method, for Python's own multiprocessing too."""
    _context.set_start_method(method, force)
    _standard.set_start_method(method, force=True)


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
    if name in _standard.__all__:
        return getattr(_context, name)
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
