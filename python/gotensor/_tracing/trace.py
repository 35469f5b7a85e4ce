"""`gotensor.trace`, which is two functions. Only a call of the second imports the tracer."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, overload

    from gotensor._tracing.traced import Traced


if TYPE_CHECKING:

    @overload
    def trace(input: Tensor) -> Tensor: ...
    @overload
    def trace(input: Callable[..., Any]) -> Traced: ...


def trace(input: Tensor | Callable[..., Any]) -> Any:
    """The sum of a matrix's diagonal; or, given a function, one that replays its operators.

    They are recorded once for each signature: the tensor arguments' shapes, strides, dtypes,
    devices and `requires_grad`, and the values of all other arguments. Other tensors that the
    function uses, such as parameters, are read anew by each call. Gradients flow through it, and
    it may call `backward` and step optimizers. Reading a tensor's value in it is an error.
    """
    if isinstance(input, Tensor) or not callable(input):
        return _C.trace(input)
    from gotensor._tracing.traced import Traced

    return Traced(input)
