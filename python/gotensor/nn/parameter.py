"""The tensors that a module learns."""

import copy
from typing import Any, Self, cast

import gotensor
from gotensor._C import Tensor, _overriding
from gotensor._tensor.overriding import opt_out
from gotensor._tensor.printing import format_tensor

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]


class _ParameterMeta(type):
    def __instancecheck__(cls, value: object) -> bool:
        if super().__instancecheck__(value):
            return True
        return cls is Parameter and isinstance(value, Tensor) and hasattr(value, "_is_param")


class Parameter(Tensor, metaclass=_ParameterMeta):
    """A leaf tensor that a Module lists among its parameters once it is set as an attribute.

    It shares its memory with data. Operators on it return plain tensors. If data is of a subclass
    that operators pass on, the result keeps that class, and only counts as a Parameter.
    """

    __torch_function__ = opt_out

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is None:
            data = gotensor.empty(0)
        elif not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a tensor, got {type(data).__name__}")
        elif cls is Parameter and _keeps_its_class(data):
            kept: Any = data.detach().requires_grad_(requires_grad)
            kept._is_param = True
            return cast("Self", kept)
        return Tensor._make_subclass(cls, data, requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        from gotensor._copying import copy_attributes

        # Unlike a tensor's, this copy has no gradient, which its first backward would add to.
        twin = Tensor._make_subclass(type(self), self.detach().clone(), self.requires_grad)
        memo[id(self)] = twin
        copy_attributes(self, twin, memo)
        return twin

    def __repr__(self) -> str:
        text = format_tensor(self, plain_type=Parameter)
        if type(self) is not Parameter:
            text = f"Parameter({text})"
        return f"Parameter containing:\n{text}"


_overriding.set_parameter_class(Parameter)


def _keeps_its_class(data: Tensor) -> bool:
    # The class of an old program's volatile tensors compares equal to Tensor.
    return type(data) != Tensor and type(data.detach()) is type(data)  # noqa: E721


def _is_buffer(value: object) -> bool:
    return isinstance(value, Tensor) and hasattr(value, "_is_buffer")


class _BufferType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return _is_buffer(value)


class Buffer(metaclass=_BufferType):
    """Returns a tensor that becomes a buffer once it is set as an attribute of a Module."""

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        data = gotensor.empty(0) if data is None else data
        tensor = data.detach().requires_grad_(data.requires_grad)
        vars(tensor).update(persistent=persistent, _is_buffer=True)
        return tensor


_NO_SHAPE = "this tensor has no shape yet: call its lazy module once before using {}"
# The methods that a tensor without a shape has: those that describe it, and those that convert it.
_WITHOUT_SHAPE = {
    *("__get__", "__set__", "size", "dim", "requires_grad_", "get_device"),
    *("to", "type", "cpu", "cuda", "half", "bfloat16", "float", "double"),
}


class UninitializedTensorMixin:
    """A tensor whose shape isn't known yet. Using it raises until it is materialized."""

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ in _WITHOUT_SHAPE or func.__name__.startswith("is_"):
            return opt_out(func, types, args, kwargs)
        raise ValueError(_NO_SHAPE.format(func.__name__))

    def __refuse_shape(self) -> Any:
        raise RuntimeError(_NO_SHAPE.format("shape"))

    shape: Any = property(__refuse_shape)

    def share_memory_(self) -> Any:
        raise RuntimeError(_NO_SHAPE.format("share_memory_"))

    def materialize(self: Any, shape: Any, device: Any = None, dtype: Any = None) -> None:
        """Becomes an ordinary, unfilled tensor of that shape, and stays the same object."""
        self.data = gotensor.empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        self.__class__ = Parameter if isinstance(self, Parameter) else Tensor

    def __reduce_ex__(self: Any, protocol: object) -> Any:
        return type(self), (self.requires_grad, self.device, self.dtype), vars(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        cls, arguments, state = self.__reduce_ex__(None)
        twin = cls(*arguments)
        vars(twin).update(copy.deepcopy(state, memo))
        return twin

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter that a lazy module gives a shape on its first call."""

    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Self:
        return super().__new__(cls, gotensor.empty(0, device=device, dtype=dtype), requires_grad)


class UninitializedBuffer(UninitializedTensorMixin, Tensor):
    """A buffer that a lazy module gives a shape on its first call."""

    def __new__(
        cls,
        requires_grad: bool = False,
        device: Any = None,
        dtype: Any = None,
        persistent: bool = True,
    ) -> Self:
        empty = gotensor.empty(0, device=device, dtype=dtype)
        tensor = Tensor._make_subclass(cls, empty, requires_grad)
        vars(tensor).update(persistent=persistent, _is_buffer=True)
        return tensor


def is_lazy(param: object) -> bool:
    """Whether param is a tensor that has no shape yet."""
    return isinstance(param, UninitializedTensorMixin)
