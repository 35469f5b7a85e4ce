"""Work on each of many tensors, which a GPU takes in a few launches."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import is_overridden

_T = TypeVar("_T")


def together(tensors: Sequence[Tensor], work: Callable[[], _T]) -> _T:
    """Calls work, which applies the same pointwise operators to each of the tensors."""
    return _C._in_batches(work) if len(tensors) > 1 and tensors[0].is_cuda else work()


def norms(tensors: Sequence[Tensor], order: float) -> Tensor:
    """A vector of the tensors' norms, on the first one's device."""
    found = (
        _C._norms(tensors, order) if tensors[0].is_cuda and not is_overridden(*tensors) else None
    )
    if found is None:
        device = tensors[0].device
        found = _C.stack([tensor.norm(order).to(device) for tensor in tensors])
    return found
