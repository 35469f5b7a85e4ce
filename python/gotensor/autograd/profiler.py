"""The older profiler's interface. Labels and a disabled profile work; nothing can be recorded."""

from contextlib import ContextDecorator
from typing import Any, Self

from gotensor._loading import lazy as _lazy

__all__ = ["emit_nvtx", "profile", "record_function"]


class record_function(ContextDecorator):
    """Label a block, or the calls of a function. The label goes nowhere."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class profile:
    """A block that runs if `enabled` is false, and else raises NotImplementedError."""

    def __init__(self, enabled: bool = True, *args: Any, **options: Any) -> None:
        self.enabled = enabled

    def __enter__(self) -> None:
        if self.enabled:
            raise NotImplementedError(
                "gotensor has no profiler: turn profiling off, or use Python's cProfile"
            )

    def __exit__(self, *exception: object) -> None:
        pass


emit_nvtx = profile


__getattr__ = _lazy.getter(__name__)
