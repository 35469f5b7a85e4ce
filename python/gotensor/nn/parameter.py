"""The tensors that a module learns."""

from typing import Self

import gotensor
from gotensor._C import Tensor
from gotensor._printing import format_tensor

__all__ = ["Parameter"]


class Parameter(Tensor):
    """A leaf tensor that a Module lists among its parameters once it is set as an attribute.

    It shares its memory with data. Operators on it return plain tensors.
    """

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is None:
            data = gotensor.empty(0)
        elif not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a tensor, got {type(data).__name__}")
        return Tensor._make_subclass(cls, data, requires_grad)

    def __repr__(self) -> str:
        text = format_tensor(self, plain_type=Parameter)
        if type(self) is not Parameter:
            text = f"Parameter({text})"
        return f"Parameter containing:\n{text}"
