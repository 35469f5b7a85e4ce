"""Turns the recording of gradients on and off, for the calling thread."""

from __future__ import annotations

from gotensor._C import (
    _swap_grad_enabled,
    _swap_inference_mode,
    is_grad_enabled,
    is_inference_mode_enabled,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any, TypeVar

    _Function = TypeVar("_Function", bound=Callable[..., Any])


__all__ = ["enable_grad", "inference_mode", "no_grad", "set_grad_enabled"]


class _GradMode:
    """A context manager that is also a decorator, for functions and for generators."""

    _current: Callable[[], Any] = staticmethod(is_grad_enabled)
    _swap: Callable[[Any], Any] = staticmethod(_swap_grad_enabled)

    def __init__(self, mode: Any) -> None:
        self._mode = mode
        self._outer: list[Any] = []

    def __enter__(self) -> None:
        self._outer.append(self._swap(self._mode))

    def __exit__(self, *exception: object) -> None:
        self._swap(self._outer.pop())

    def __call__(self, function: _Function) -> _Function:
        from functools import wraps
        from inspect import isgeneratorfunction

        def run(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            outer = self._current()
            try:
                self._swap(self._mode)
                return step(*args, **kwargs)
            finally:
                del args  # It may hold the exception that is passing through this frame.
                self._swap(outer)

        def call(*args: Any, **kwargs: Any) -> Any:
            return run(function, *args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            # The mode holds while the generator runs, and not while its consumer does.
            generator = function(*args, **kwargs)
            resume, value = generator.send, None
            while True:
                try:
                    item = run(resume, value)
                except StopIteration as stop:
                    return stop.value
                finally:
                    value = None  # A thrown exception leads back to this frame.
                try:
                    resume, value = generator.send, (yield item)
                except BaseException as thrown:
                    resume, value = generator.throw, thrown

        wrapper: Any = wraps(function)(generate if isgeneratorfunction(function) else call)
        return wrapper


class _Decorates(_GradMode):
    """A mode that can decorate a function without being called first."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and callable(args[0]):
            return cls()(args[0])
        return super().__new__(cls)


class no_grad(_Decorates):
    """Record no gradients within a block or a function."""

    def __init__(self) -> None:
        super().__init__(False)


class enable_grad(_Decorates):
    """Record gradients within a block or a function, even inside `no_grad`."""

    def __init__(self) -> None:
        super().__init__(True)


class inference_mode(_Decorates):
    """Record no gradients, even inside `enable_grad`, and make new tensors inference tensors.

    Outside the mode, those can't be modified in place or saved for a backward pass.
    `mode=False` leaves the mode, and turns gradients on.
    """

    def __init__(self, mode: bool = True) -> None:
        super().__init__((mode, not mode))
        self.mode = mode

    @staticmethod
    def _current() -> tuple[bool, bool]:
        return is_inference_mode_enabled(), is_grad_enabled()

    @staticmethod
    def _swap(modes: tuple[bool, bool]) -> tuple[bool, bool]:
        return _swap_inference_mode(modes[0]), _swap_grad_enabled(modes[1])


class set_grad_enabled(_GradMode):
    """Set whether gradients are recorded: from now on, or within a block or a function."""

    def __init__(self, mode: bool) -> None:
        super().__init__(mode)
        self._before = _swap_grad_enabled(mode)

    def __enter__(self) -> None:
        _swap_grad_enabled(self._mode)

    def __exit__(self, *exception: object) -> None:
        _swap_grad_enabled(self._before)

    def __call__(self, function: _Function) -> _Function:
        _swap_grad_enabled(self._before)
        return super().__call__(function)
