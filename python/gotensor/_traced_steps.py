"""Optimizers and schedulers in a trace: each run calls their own `step`, with their live state."""

import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd.grad_mode import enable_grad

_Step = TypeVar("_Step", bound=Callable[..., Any])

# Every optimizer, so that a trace can see whether its function changes an option.
optimizers: weakref.WeakSet[Any] = weakref.WeakSet()


class Options:
    """Follows the optimizers' options through a trace, which leaves its changes to the run."""

    def __init__(self) -> None:
        self.changed = False
        self._groups = [
            group for each in list(optimizers) for group in getattr(each, "param_groups", ())
        ]
        for group in self._groups:
            # In a new object, a number shows even an assignment of the same value.
            group.update({key: x * 1.0 for key, x in group.items() if type(x) is float})
        self._before = [dict(group) for group in self._groups]
        self._latest = [dict(group) for group in self._groups]

    def record(self) -> None:
        """Adds a step for each group that has changed."""
        for group, latest in zip(self._groups, self._latest, strict=True):
            changes = {key: x for key, x in group.items() if latest.get(key, self) is not x}
            if changes:
                self.changed = True
                latest.update(changes)
                _C._defer("set_options", functools.partial(group.update, changes))

    def undo(self) -> None:
        """Puts back the values that the groups had."""
        for group, before in zip(self._groups, self._before, strict=True):
            group.update(before)


class _Current(threading.local):
    options: Options | None = None


_current = _Current()


@contextmanager
def following_options() -> Iterator[Options]:
    """The block in which a function is traced."""
    options = _current.options = Options()
    try:
        yield options
        options.record()
    finally:
        _current.options = None
        options.undo()


def defer_step(cls: type) -> None:
    """Makes a class's own `step` method, if it has one, a step of any trace that calls it."""
    step: Callable[..., Any] | None = vars(cls).get("step")
    if step is None:
        return

    @functools.wraps(step)
    def step_now_or_later(self: Any, *args: Any, **kwargs: Any) -> Any:
        if _C._is_tracing():
            return _record(self, step, args, kwargs)
        return step(self, *args, **kwargs)

    cls.step = step_now_or_later  # type: ignore[attr-defined]


def calls_closure_first(step: _Step) -> _Step:
    """Marks a `step` that only calls its closure once, before all else, which a trace can do."""
    step._calls_closure_first = True  # type: ignore[attr-defined]
    return step


def _record(
    owner: Any, step: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    name, given, loss = f"{type(owner).__name__}.step", [*args, *kwargs.values()], None
    if len(given) == 1 and callable(given[0]) and getattr(step, "_calls_closure_first", False):
        with enable_grad():
            loss = given[0]()
        args, kwargs = (), {}
    elif any(callable(value) or isinstance(value, Tensor) for value in given):
        raise RuntimeError(
            f"{name} can't take a tensor or a closure while tracing: call it outside the function"
        )
    if _current.options is not None:
        _current.options.record()
    _C._defer(name, functools.partial(step, owner, *args, **kwargs))
    return loss
