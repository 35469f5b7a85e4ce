"""Variable as a class of its own: its type, `volatile`, and the tensor that is its `data`."""

from copy import deepcopy
from typing import Any
from weakref import ref

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.extend import extends
from gotensor._tensor.overriding import opt_out
from gotensor._tensor.printing import format_tensor
from gotensor.autograd import Variable
from gotensor.legacy._releases import holds
from gotensor.legacy._rules import BOTH, Function, Notes, is_called_by_gotensor, rule

_TRACKS_VARIABLES = holds("plain tensors give numbers")
_HAS_VOLATILE = holds("volatile")


class _EqualsTensor(type):
    def __eq__(cls, other: object) -> bool:
        return other is Tensor or other is Variable or other is Volatile or other is Tracked

    def __hash__(cls) -> int:
        return hash(Tensor)


class Marked(Tensor, metaclass=_EqualsTensor):
    """A tensor whose class passes on to what is computed from it, and is otherwise unseen."""

    __torch_function__ = opt_out

    def __repr__(self) -> str:
        return format_tensor(self, plain_type=type(self))

    def __format__(self, spec: str) -> str:
        return format(plain(self), spec)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return plain(self).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[Any, Any]) -> Tensor:
        cls, self.__class__ = type(self), Tensor  # type: ignore[assignment]
        try:
            return marked(deepcopy(self, memo), cls)
        finally:
            self.__class__ = cls


class Volatile(Marked):
    """A call with an argument of this class records no gradients."""


class Tracked(Marked):
    """A Variable, in the releases where a tensor was something else."""


_ORDINARY = Tracked if _TRACKS_VARIABLES else Tensor


def plain(tensor: Tensor) -> Tensor:
    """A marked tensor's elements in an ordinary one."""
    return _C._make_subclass(Tensor, tensor, tensor.requires_grad)


def marked(tensor: Any, cls: type) -> Any:
    if type(tensor) is Tensor or isinstance(tensor, Marked):
        tensor.__class__ = cls
    elif cls is Volatile:
        raise RuntimeError(f"a {type(tensor).__name__} can't be volatile")
    return tensor


def gives_numbers(value: object) -> bool:
    """Whether a value is a tensor and no Variable, in a release that told them apart."""
    return _TRACKS_VARIABLES and type(value) is Tensor and not value.requires_grad


def _set_volatile(tensor: Tensor, volatile: bool) -> Any:
    return marked(tensor, Volatile if volatile and _HAS_VOLATILE else _ORDINARY)


_C._enable_old_rules(Volatile)
extends(type(Variable))(_EqualsTensor)
Tensor.volatile = property(lambda self: type(self) is Volatile, _set_volatile)  # type: ignore[assignment]


@rule(Variable, "__new__")
def _new_variable(
    modern: Function,
    cls: type,
    data: Tensor | None = None,
    requires_grad: bool = False,
    volatile: bool = False,
    name: str | None = None,
) -> Any:
    if volatile and requires_grad:
        raise ValueError("a Variable can't both be volatile and require grad")
    return _set_volatile(modern(cls, data, requires_grad, name=name), volatile)


@rule(type(Variable), "__instancecheck__", when="plain tensors give numbers")
def _is_variable(modern: Function, cls: type, value: object) -> Any:
    return modern(cls, value) and not gives_numbers(value)


@rule(BOTH, "detach")
def _detach(modern: Function, input: Tensor) -> Any:
    result = modern(input)
    return _set_volatile(result, False) if type(result) is Volatile else result


_GRAD: Any = vars(Tensor)["grad"]


def _get_grad(self: Tensor) -> Any:
    grad = _GRAD.__get__(self)
    return marked(grad, Tracked) if type(grad) is Tensor and not is_called_by_gotensor() else grad


if _TRACKS_VARIABLES:
    _C._track_variables(Tracked)
    Tensor.grad = property(_get_grad, _GRAD.__set__, _GRAD.__delete__)  # type: ignore[assignment]

_DATA: Any = vars(Tensor)["data"]
# For each result of `.data`, the tensor that it came from.
_holders: Notes[ref[Tensor]] = Notes()


def _get_data(self: Tensor) -> Any:
    data = _DATA.__get__(self)
    if not is_called_by_gotensor():
        _holders[marked(data, Tensor)] = _holders.get(self) or ref(self)
    return data


Tensor.data = property(_get_data, _DATA.__set__, doc=_DATA.__doc__)  # type: ignore[assignment]


@rule(BOTH, "resize_ resize_as_ set_ as_strided_ squeeze_ unsqueeze_ t_ transpose_")
def _reshape_in_place(modern: Function, self: Tensor, *args: Any, **kwargs: Any) -> Any:
    reference = _holders.get(self)
    holder = None if reference is None else reference()
    # The holder may have been given other data since.
    if holder is None or holder.is_sparse or not holder.is_set_to(self):
        return modern(self, *args, **kwargs)
    holder.data = modern(self, *args, **kwargs)
    return self
