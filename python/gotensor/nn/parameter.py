"""The tensors that a module learns."""

import copy
from typing import Any, Self

import gotensor
from gotensor._C import Tensor
from gotensor._printing import format_tensor
from gotensor._tensor import _disabled_torch_function_impl

__all__ = ["Parameter"]


class Parameter(Tensor):
    """A leaf tensor that a Module lists among its parameters once it is set as an attribute.

    It shares its memory with data. Operators on it return plain tensors.
    """

    __torch_function__ = staticmethod(_disabled_torch_function_impl)

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is None:
            data = gotensor.empty(0)
        elif not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a tensor, got {type(data).__name__}")
        return Tensor._make_subclass(cls, data, requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Unlike a tensor's, this copy has no gradient, which its first backward would add to.
        twin = Tensor._make_subclass(type(self), self.detach().clone(), self.requires_grad)
        memo[id(self)] = twin
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __repr__(self) -> str:
        text = format_tensor(self, plain_type=Parameter)
        if type(self) is not Parameter:
            text = f"Parameter({text})"
        return f"Parameter containing:\n{text}"
