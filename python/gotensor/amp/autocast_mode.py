"""Blocks in which each operator runs in the precision that suits it."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import gotensor
from gotensor import _C
from gotensor._C import Tensor
from gotensor.amp import _state
from gotensor.utils._pytree import map_tensors

__all__ = ["autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]


_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_autocast_available(device_type: str) -> bool:
    """Whether autocast exists for a kind of device."""
    return _C.device(device_type).type in ("cpu", "cuda")


class autocast:
    """Within a block or a function, runs products in a half type and losses in float32.

    It acts on the calling thread's tensors on one kind of device, but never on float64 ones, in
    place, or with `out=`. The dtype is by default bfloat16 on the CPU and float16 on CUDA.
    """

    def __init__(
        self,
        device_type: str,
        dtype: _C.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"device_type is a str such as 'cuda', got {type(device_type)}")
        self.device = _C.device(device_type).type
        default = _state.get_autocast_dtype(self.device)
        self.fast_dtype = default if dtype is None else dtype
        if enabled and self.device == "cuda" and not gotensor.cuda.is_available():
            warnings.warn("there is no GPU, so autocast for 'cuda' is off", stacklevel=2)
            enabled = False
        is_half = self.fast_dtype in (_C.float16, _C.bfloat16)
        if enabled and self.device == "cpu" and not is_half:
            warnings.warn(f"autocast on the CPU is off: {dtype} is no half type", stacklevel=2)
            enabled = False
        self._enabled = enabled
        self._cache_enabled = cache_enabled
        self._outer: list[tuple[bool, _C.dtype, bool]] = []

    def _set(self, enabled: bool, dtype: _C.dtype, cache_enabled: bool | None) -> None:
        _state.set_autocast_dtype(self.device, dtype)
        _state.set_autocast_enabled(self.device, enabled)
        if cache_enabled is not None:
            _state.set_autocast_cache_enabled(cache_enabled)

    def __enter__(self) -> Self:
        self._outer.append((*_settings(self.device), _state.is_autocast_cache_enabled()))
        self._set(self._enabled, self.fast_dtype, self._cache_enabled)
        return self

    def __exit__(self, *exception: object) -> None:
        self._set(*self._outer.pop())

    def __call__(self, function: _Function) -> _Function:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            # A block of its own for each call lets threads share the function.
            with autocast(self.device, self.fast_dtype, self._enabled, self._cache_enabled):
                return function(*args, **kwargs)

        return cast(_Function, call)


def _settings(device_type: str) -> tuple[bool, _C.dtype]:
    return _state.is_autocast_enabled(device_type), _state.get_autocast_dtype(device_type)


def _cast(value: Any, device_type: str, dtype: _C.dtype) -> Any:
    def cast(tensor: Tensor) -> Tensor:
        eligible = tensor.is_floating_point() and tensor.dtype is not _C.float64
        return tensor.to(dtype) if eligible and tensor.device.type == device_type else tensor

    return map_tensors(cast, value)


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: _C.dtype | None = None
) -> Callable[..., Any]:
    """Decorates a Function's forward, so that `custom_bwd` can repeat its autocast settings.

    With `cast_inputs`, a call under autocast gets its tensors in that dtype, and autocast off.
    """
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        enabled, dtype = _settings(device_type)
        if enabled and cast_inputs is not None:
            args, kwargs = _cast((args, kwargs), device_type, cast_inputs)
            enabled = False
        ctx._autocast = autocast(device_type, dtype, enabled)
        with ctx._autocast:
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Callable[..., Any]:
    """Decorates a Function's backward, which then runs under its forward's autocast settings."""
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        with ctx._autocast:
            return bwd(ctx, *grads)

    return backward
