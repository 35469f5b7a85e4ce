"""The old name for a tensor that takes part in differentiation."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _VariableMeta(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_VariableMeta):
    """Calling it gives a leaf that shares a tensor's memory. Every tensor is an instance."""

    def __new__(
        cls,
        data: Tensor | None = None,
        requires_grad: bool = False,
        volatile: bool = False,
        name: str | None = None,
    ) -> Any:
        if data is None:
            data = Tensor()
        if not isinstance(data, Tensor):
            raise TypeError(f"a Variable's data must be a tensor, got {type(data).__name__}")
        if volatile:
            from warnings import warn

            warn(
                "volatile has no effect without --legacy: use `with torch.no_grad():`", stacklevel=2
            )
            if requires_grad:
                raise ValueError("a Variable can't both be volatile and require grad")
        return _C._make_subclass(Tensor, data, bool(requires_grad))
