"""`gotensor.trace`, which is two functions. Only a call of the second imports the tracer."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor

_DECORATOR = object()

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, overload

    from gotensor._tracing.traced import Wrapper


if TYPE_CHECKING:

    @overload
    def trace(input: Tensor) -> Tensor: ...
    @overload
    def trace(input: Callable[..., Any], *, frozen: bool = False) -> Wrapper: ...
    @overload
    def trace(*, frozen: bool) -> Callable[[Callable[..., Any]], Wrapper]: ...


def trace(input: Any = _DECORATOR, *, frozen: bool | None = None) -> Any:
    """The sum of a matrix's diagonal; or, given a function, one that fuses its kernels.

    That gives the eager results for any Python, as `compile` does, and has a `graph` to print.

    With `frozen=True` it is recorded once for each signature, and then replayed without running
    its Python: Python values are those of the recorded call. Reading a tensor's value is an error.
    """
    if input is _DECORATOR and frozen is not None:
        return lambda fn: trace(fn, frozen=frozen)
    if isinstance(input, Tensor) or not callable(input):
        if frozen is not None:
            raise TypeError(f"trace: frozen goes with a function, got {type(input).__name__}")
        return _C.trace(*() if input is _DECORATOR else (input,))
    if frozen:
        from gotensor._tracing.frozen import Frozen

        return Frozen(input)
    from gotensor._tracing.traced import Traced

    return Traced(input)
