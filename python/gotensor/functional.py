"""Functions whose arguments need Python to unpack, over the extension's operators."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor
from gotensor._loading import lazy as _lazy
from gotensor._tensor.overriding import is_any_overridden, is_overridden, redirect
from gotensor._tensor.size import Size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "block_diag",
    "broadcast_shapes",
    "broadcast_tensors",
    "cartesian_prod",
    "chain_matmul",
    "einsum",
    "meshgrid",
    "tensordot",
]

_SUBSCRIPTS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def _unpacked(arguments: tuple[Any, ...]) -> Sequence[Any]:
    """The arguments, or the items of the only one if that is a list or a tuple."""
    if len(arguments) == 1 and isinstance(arguments[0], (list, tuple)):
        return arguments[0]
    return arguments


def _one_or_each(change: Callable[[Tensor], Tensor], tensors: tuple[Any, ...]) -> Any:
    if len(tensors) == 1 and isinstance(tensors[0], Tensor):
        return change(tensors[0])
    return tuple(map(change, _unpacked(tensors)))


def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """The tensor, or a tuple of several, with a 0-dim one viewed as a vector."""
    if is_any_overridden(*tensors):
        return redirect(atleast_1d, locals())
    return _one_or_each(_C._atleast_1d, tensors)


def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """The tensor, or a tuple of several, with a 0-dim one or a vector viewed as a row."""
    if is_any_overridden(*tensors):
        return redirect(atleast_2d, locals())
    return _one_or_each(_C._atleast_2d, tensors)


def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """The tensor, or a tuple of several, with a smaller one viewed as a matrix of depth 1."""
    if is_any_overridden(*tensors):
        return redirect(atleast_3d, locals())
    return _one_or_each(_C._atleast_3d, tensors)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """The tensors expanded to the shape that they all broadcast to."""
    if is_overridden(*tensors):
        return redirect(broadcast_tensors, locals())
    return _C._broadcast_tensors(tensors)


def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """The shape that tensors of all these shapes broadcast to."""
    result: list[int] = []
    for given in shapes:
        if not isinstance(given, (int, list, tuple)):
            raise RuntimeError(f"a shape is an int or a sequence, got {type(given).__name__}")
        shape = Size([given] if isinstance(given, int) else given)
        result[:0] = [1] * (len(shape) - len(result))
        for dim, size in enumerate(shape, len(result) - len(shape)):
            if size < 0:
                raise ValueError(f"shape {list(shape)} has a negative size")
            if result[dim] == 1:
                result[dim] = size
            elif size not in (1, result[dim]):
                raise RuntimeError(f"the shapes {shapes} don't broadcast")
    return Size(result)


def block_diag(*tensors: Tensor) -> Tensor:
    """The matrix with the given ones along its diagonal, and zeros elsewhere."""
    if is_overridden(*tensors):
        return redirect(block_diag, locals())
    return _C._block_diag(tensors)


def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one element from each vector."""
    if is_overridden(*tensors):
        return redirect(cartesian_prod, locals())
    return _C._cartesian_prod(tensors)


def meshgrid(
    *tensors: Tensor | Sequence[Tensor], indexing: str | None = None
) -> tuple[Tensor, ...]:
    """Each vector expanded to the grid that they span. "xy" swaps its first two dimensions."""
    if is_any_overridden(*tensors):
        return redirect(meshgrid, locals())
    return _C._meshgrid(_unpacked(tensors), indexing)


def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """The product of the matrices, in the order that takes the fewest multiplications."""
    if is_overridden(out, *matrices):
        return redirect(chain_matmul, locals())
    return _C._chain_matmul(matrices, out=out)


def _subscripts(sublist: Sequence[Any]) -> str:
    for label in sublist:
        if label is not ... and not (isinstance(label, int) and 0 <= label < len(_SUBSCRIPTS)):
            raise ValueError(f"a subscript is ... or an int from 0 to 51, got {label!r}")
    return "".join("..." if label is ... else _SUBSCRIPTS[label] for label in sublist)


def einsum(*args: Any) -> Tensor:
    """The sum of products that an equation describes, worked out from left to right.

    `einsum("ij,jk->ik", a, b)` is `a @ b`, and so is `einsum(a, [0, 1], b, [1, 2], [0, 2])`.
    With no output given, it has the subscripts that appear once, in alphabetical order.
    """
    if is_any_overridden(*args):
        return redirect(einsum, locals())
    if len(args) < 2:
        raise ValueError("einsum takes an equation and operands, or operands with their subscripts")
    if not isinstance(args[0], Tensor):
        return _C._einsum(args[0], _unpacked(args[1:]))
    equation = ",".join(map(_subscripts, args[1::2]))
    if len(args) % 2:
        equation += "->" + _subscripts(args[-1])
    return _C._einsum(equation, args[:-1:2])


def tensordot(
    a: Tensor,
    b: Tensor,
    dims: int | Tensor | Sequence[Sequence[int]] = 2,
    out: Tensor | None = None,
) -> Tensor:
    """The products summed over two lists of dimensions, or over a's last and b's first `dims`."""
    if is_overridden(a, b, out):
        return redirect(tensordot, locals())
    paired: Any = dims
    if isinstance(dims, Tensor):
        paired = dims.item() if dims.numel() == 1 else dims.tolist()
    if isinstance(paired, int):
        if not 0 <= paired <= min(a.dim(), b.dim()):
            raise RuntimeError(f"can't sum over {paired} dimensions of {a.shape} and {b.shape}")
        paired = list(range(-paired, 0)), list(range(paired))
    if not isinstance(paired, (list, tuple)):
        raise RuntimeError(f"dims is an int or two lists of them, got {type(dims).__name__}")
    of_a, of_b = paired
    return _C._tensordot(a, b, of_a, of_b, out=out)


def __getattr__(name: str) -> Any:
    """Editors complete `from torch.functional import F, norm`, so programs have such lines."""
    if name == "F":
        return _lazy.attribute("gotensor.nn", "functional")
    if name[0] == "_" or not hasattr(_C, name):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_C, name)
