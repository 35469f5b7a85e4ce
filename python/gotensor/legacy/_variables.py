"""Variable as a class of its own: its type, `volatile`, and the tensor that is its `data`."""

from copy import deepcopy
from typing import Any
from weakref import ref

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.extend import extends
from gotensor._tensor.overriding import opt_out
from gotensor.autograd import Variable
from gotensor.legacy._rules import BOTH, Function, Notes, is_called_by_gotensor, rule


class _EqualsTensor(type):
    def __eq__(cls, other: object) -> bool:
        return other is Tensor or other is Variable or other is Volatile

    def __hash__(cls) -> int:
        return hash(Tensor)


class Volatile(Tensor, metaclass=_EqualsTensor):
    """A call with an argument of this class records no gradients, and its results are of it too."""

    __torch_function__ = opt_out

    def __repr__(self) -> str:
        return repr(plain(self))

    def __format__(self, spec: str) -> str:
        return format(plain(self), spec)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return plain(self).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[Any, Any]) -> Tensor:
        return _marked(deepcopy(plain(self), memo), True)


def plain(tensor: Tensor) -> Tensor:
    """A volatile tensor's elements in an ordinary one."""
    return _C._make_subclass(Tensor, tensor, False)


def _is_volatile(tensor: Tensor) -> bool:
    return type(tensor) is Volatile


def _marked(tensor: Tensor, volatile: bool) -> Tensor:
    if bool(volatile) != _is_volatile(tensor):
        if volatile and type(tensor) is not Tensor:
            raise RuntimeError(f"a {type(tensor).__name__} can't be volatile")
        tensor.__class__ = Volatile if volatile else Tensor
    return tensor


_C._enable_old_rules(Volatile)
extends(type(Variable))(_EqualsTensor)
Tensor.volatile = property(_is_volatile, _marked)  # type: ignore[assignment, arg-type]


@rule(Variable, "__new__")
def _new_variable(
    modern: Function,
    cls: type,
    data: Tensor | None = None,
    requires_grad: bool = False,
    volatile: bool = False,
    name: str | None = None,
) -> Tensor:
    if volatile and requires_grad:
        raise ValueError("a Variable can't both be volatile and require grad")
    return _marked(modern(cls, data, requires_grad, name=name), volatile)


@rule(BOTH, "detach")
def _detach(modern: Function, input: Tensor) -> Tensor:
    return _marked(modern(input), False)


_DATA: Any = vars(Tensor)["data"]
# For each result of `.data`, the tensor that it came from.
_holders: Notes[ref[Tensor]] = Notes()


def _get_data(self: Tensor) -> Any:
    data = _DATA.__get__(self)
    if not is_called_by_gotensor():
        _holders[_marked(data, False)] = _holders.get(self) or ref(self)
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
