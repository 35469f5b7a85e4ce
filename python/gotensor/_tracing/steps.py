"""Optimizers and schedulers in a frozen trace: each run calls their own `step`."""

import functools
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from gotensor import _C
from gotensor._C import Tensor
from gotensor._errors import coded
from gotensor.autograd.grad_mode import enable_grad
from gotensor.nn import Module

_Step = TypeVar("_Step", bound=Callable[..., Any])

# Every optimizer, so that a trace can see whether its function changes an option.
optimizers: weakref.WeakSet[Any] = weakref.WeakSet()


class Options:
    """Follows the optimizers' options through a trace, which leaves its changes to the run.

    Attributes:
        are_steady: Whether it would set the same ones again. A number may come from a counter.
        steps: What the runs call. The engine's references are weak, for the cycle collector.
    """

    def __init__(self, arguments: Sequence[Tensor]) -> None:
        self.are_steady = True
        self.steps: list[Callable[..., Any]] = []
        self._arguments = arguments
        self._groups = [
            group for each in list(optimizers) for group in getattr(each, "param_groups", ())
        ]
        self._before = {id(group): dict(group) for group in self._groups}
        self._latest = [dict(group) for group in self._groups]

    def record(self) -> None:
        """Adds a step for each option that has changed."""
        for group, latest in zip(self._groups, self._latest, strict=True):
            for key, value in group.items():
                if latest.get(key, self) is not value:
                    self.are_steady &= isinstance(value, Tensor) and (
                        isinstance(self._before[id(group)].get(key), Tensor)
                        or any(value is argument for argument in self._arguments)
                    )
                    latest[key] = value
                    _defer("set_option", group.__setitem__, (key, value), {})

    def undo(self) -> None:
        """Puts back the values that the groups had."""
        for group in self._groups:
            group.update(self._before[id(group)])


class _Current(threading.local):
    options: Options | None = None


_current = _Current()


@contextmanager
def following_options(arguments: Sequence[Tensor]) -> Iterator[Options]:
    """The block in which a function is traced."""
    options = _current.options = Options(arguments)
    try:
        yield options
        options.record()
    finally:
        _current.options = None
        options.undo()


def defer_step(cls: type) -> None:
    """Makes a class's own `step` method, if it has one, a step of any trace that calls it."""
    if (step := vars(cls).get("step")) is not None:
        cls.step = as_step(step)  # type: ignore[attr-defined]


def as_step(step: _Step) -> _Step:
    """Makes a trace leave a method, which may read values, for each run to call."""

    @functools.wraps(step)
    def step_now_or_later(self: Any, *args: Any, **kwargs: Any) -> Any:
        if _C._is_tracing():
            return _record(self, step, args, kwargs)
        return step(self, *args, **kwargs)

    return cast(_Step, step_now_or_later)


def calls_closure_first(step: _Step) -> _Step:
    """Marks a `step` that only calls its closure once, before all else, which a trace can do."""
    step._calls_closure_first = True  # type: ignore[attr-defined]
    return step


def _record(
    owner: Any, step: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    name, given, loss = f"{type(owner).__name__}.{step.__name__}", [*args, *kwargs.values()], None
    if len(given) == 1 and callable(given[0]) and getattr(step, "_calls_closure_first", False):
        with enable_grad():
            loss = given[0]()
        args, kwargs = (), {}
    elif any(callable(value) and not isinstance(value, Module) for value in given):
        raise coded(
            "untraceable",
            RuntimeError(
                f"{name} can't take a closure while tracing: call it outside the function"
            ),
        )
    if _current.options is not None:
        _current.options.record()
    _defer(name, step, (owner, *args), kwargs)
    if getattr(step, "_calls_closure_first", False):
        _C._note_updates([p for group in owner.param_groups for p in group["params"]])
    return loss


def _defer(
    name: str, work: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> None:
    """Has each run call work, with that run's values for the arguments that are tensors."""
    given: dict[int | str, Any] = dict(enumerate(args)) | kwargs
    tensors = {key: x for key, x in given.items() if isinstance(x, Tensor)}
    constants, keys, count = given | dict.fromkeys(tensors), list(tensors), len(args)

    def call(values: tuple[Tensor, ...]) -> None:
        named: dict[Any, Any] = constants | dict(zip(keys, values, strict=True))
        work(*[named.pop(place) for place in range(count)], **named)

    step = call if tensors else _ignoring_values(functools.partial(work, *args, **kwargs))
    if _current.options is not None:
        _current.options.steps.append(step)
        step = weakref.proxy(step)
    _C._defer(name, step, list(tensors.values()))


def _ignoring_values(work: Callable[[], Any]) -> Callable[[Any], Any]:
    return lambda _: work()
