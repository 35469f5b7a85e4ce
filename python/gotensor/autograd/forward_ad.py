"""Forward mode: tensors that carry a tangent through the operators that use them."""

from contextlib import ContextDecorator
from typing import Any, NamedTuple

from gotensor._C import Tensor
from gotensor._loading import lazy as _lazy
from gotensor._transforms import derivatives as _derivatives
from gotensor._transforms import levels as _levels

__all__ = [
    "UnpackedDualTensor",
    "dual_level",
    "enter_dual_level",
    "exit_dual_level",
    "make_dual",
    "unpack_dual",
]

# As in PyTorch, there is at most one level, number 0, and all threads share it.
_level: _levels.Level | None = None
_current_level = -1


class UnpackedDualTensor(NamedTuple):
    """A tensor's value and its tangent."""

    primal: Tensor
    tangent: Tensor | None


def enter_dual_level() -> int:
    """Begin a level, within which tensors can have tangents, and return its number."""
    global _level, _current_level
    if _level is not None:
        raise RuntimeError("dual levels can't be nested: nest torch.func.jvp")
    _level, _current_level = _levels.Level(_levels.DUAL).__enter__(), 0
    return 0


def _running(level: int | None) -> _levels.Level:
    if _level is None or level not in (None, 0):
        raise RuntimeError("there is no such dual level: use `with dual_level():`")
    return _level


def exit_dual_level(*, level: int | None = None) -> None:
    """End the level. Its dual tensors become ordinary ones."""
    global _level, _current_level
    _running(level).__exit__()
    _level, _current_level = None, -1


class dual_level(ContextDecorator):
    """A block within which tensors can have tangents."""

    def __enter__(self) -> int:
        return enter_dual_level()

    def __exit__(self, *exception: Any) -> None:
        exit_dual_level()


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """Return a tensor that shares `tensor`'s memory, and has a tangent."""
    return _derivatives.make_dual(_running(level), tensor, tangent)


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """Return a tensor's value without its tangent, and the tangent or None."""
    owner = _levels.top((tensor,))
    if owner is None or owner.kind != _levels.JVP:
        owner = _level
    if owner is None:
        return UnpackedDualTensor(tensor, None)
    return UnpackedDualTensor(owner.unwrap(tensor), owner.tangent(tensor))


__getattr__ = _lazy.getter(__name__)
