"""Switches for NVIDIA's profilers. They are accepted, and reach no profiler."""

from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["profile", "start", "stop"]


def start() -> None:
    """Mark where a profiler should begin."""


def stop() -> None:
    """Mark where a profiler should end."""


@contextmanager
def profile() -> Iterator[None]:
    """Mark a block for a profiler."""
    yield
