"""The owner of the memory that `from_pointer` is given."""

from collections.abc import Callable


class Release:
    """Calls a function when it dies. A storage over foreign memory holds the one reference."""

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function

    def __del__(self) -> None:
        self._function()
