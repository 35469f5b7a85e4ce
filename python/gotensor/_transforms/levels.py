"""Running transforms, and the tensors that they wrap."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Self

VMAP, GRAD, JVP, DUAL = range(4)
RANDOMNESS = ("error", "same", "different")

# The running levels of all threads, by height.
running: dict[int, Level] = {}


class Level:
    """A transform, which runs for a `with` block."""

    # Whether an autograd.Function has been applied to one of its wrappers.
    met_function = False

    def __init__(self, kind: int, size: int = 0, randomness: str = "error") -> None:
        self.kind, self.size, self.randomness = kind, size, randomness

    def __enter__(self) -> Self:
        self.outer, self.had_grad = _C._swap_level(None), _C.is_grad_enabled()
        self.height = _C._level_begin(self.kind, self.size, RANDOMNESS.index(self.randomness))
        running[self.height] = self
        if self.kind == GRAD:
            self._had_inference = _C._swap_inference_mode(False)
            _C._swap_grad_enabled(True)
        return self

    def __exit__(self, *exception: object) -> None:
        del running[self.height]
        _C._level_end(self.height)
        if self.kind == GRAD:
            _C._swap_inference_mode(self._had_inference)
            _C._swap_grad_enabled(self.had_grad)

    def owns(self, value: object) -> bool:
        """Whether a value is one of this level's wrappers."""
        return _C._level_of((value,)) == self.height

    def wrap(self, value: Tensor, tangent: Tensor | None = None) -> Tensor:
        """This level's wrapper for a value. Under vmap, that has the batch first."""
        return _C._level_wrap(self.height, value, tangent)

    def unwrap(self, value: Any) -> Any:
        """What any value stands for below this level."""
        return _C._level_unwrap(self.height, value) if isinstance(value, Tensor) else value

    def batch(self, tensor: Tensor) -> Tensor:
        """A tensor for all members of the batch, whether or not they differ in it."""
        return _C._level_batch(self.height, tensor)

    def tangent(self, tensor: Tensor) -> Tensor | None:
        """A tensor's tangent at this level."""
        return _C._level_tangent(self.height, tensor)


class Below:
    """A block that runs under the levels outside one."""

    def __init__(self, level: Level) -> None:
        self._level = level

    def __enter__(self) -> None:
        level, self._had_grad = self._level, _C.is_grad_enabled()
        self._above = _C._swap_level(level.outer)
        _C._swap_grad_enabled(self._had_grad and (level.kind != GRAD or level.had_grad))

    def __exit__(self, *exception: object) -> None:
        _C._swap_level(self._above)
        _C._swap_grad_enabled(self._had_grad)


def top(values: Sequence[object]) -> Level | None:
    """The highest level that has a wrapper among the values."""
    return running.get(_C._level_of(values)) if running else None


def stack() -> list[Level]:
    """This thread's levels of torch.func, outermost first."""
    levels, level = [], running.get(_C._swap_level(None))
    while level is not None:
        levels.append(level)
        level = running.get(level.outer)
    return [level for level in reversed(levels) if level.kind != DUAL]
