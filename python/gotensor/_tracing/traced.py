"""What `gotensor.trace` makes of a function: one that defers its kernels, and can list them."""

from collections.abc import Callable
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tracing.compiled import Compiled
from gotensor._tracing.deferred import call_deferring

# Listing a call is slow. After so many that nobody has looked at, new shapes no longer cause one.
_MOST_UNREAD_LISTINGS = 8


class Listing:
    """The kernels that one call ran. It prints as text, a line for each."""

    def __init__(self, handle: object) -> None:
        self._handle = handle

    def __str__(self) -> str:
        return _C._listing_text(self._handle)

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return _C._listing_dot(self._handle)

    @property
    def workspace_bytes(self) -> int:
        """The memory that is kept between calls, which only a frozen function does."""
        return 0


class Wrapper(Compiled):
    """A compiled function that has the graph of a call."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__(fn)
        self._latest: Listing | None = None

    @property
    def graph(self) -> Listing:
        """The kernels that a call with the latest shapes ran."""
        if self._latest is None:
            raise RuntimeError(
                "there is no graph until the function has been called, "
                "and not while another traced function's call is being recorded"
            )
        return self._latest

    def __str__(self) -> str:
        return repr(self) if self._latest is None else str(self._latest)


class Traced(Wrapper):
    """A function that `gotensor.trace` has made to defer its kernels."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__(fn)
        self._unread = 0

    @property
    def graph(self) -> Listing:
        """The kernels that a call with the latest shapes ran."""
        self._unread = 0
        return super().graph

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        arguments = [x for x in (*args, *kwargs.values()) if isinstance(x, Tensor)]
        is_listed = self._latest is not None and _C._listing_fits(self._latest._handle, arguments)
        if is_listed or self._unread >= _MOST_UNREAD_LISTINGS:
            return call_deferring(self._fn, args, kwargs)
        results: list[Tensor] = []
        try:  # Ctrl-C could land between beginning the listing and a `try` that came after it.
            _C._begin_listing(id(results), arguments)
            returned = call_deferring(self._fn, args, kwargs)
            results += _tensors_in(returned)
        finally:
            handle = _C._end_listing(id(results), results)
        if handle is not None:
            self._latest, self._unread = Listing(handle), self._unread + 1
        return returned


def _tensors_in(value: Any) -> list[Tensor]:
    """Those that are the value, or lie at most two containers deep. Deeper down may be a cycle."""
    found = [value]
    for _ in range(2):
        found = [item for each in found for item in _items(each)]
    return [x for x in found if isinstance(x, Tensor)]


def _items(value: Any) -> Any:
    if isinstance(value, dict):
        return dict.values(value)
    return value if type(value) in (list, tuple) else (value,)
