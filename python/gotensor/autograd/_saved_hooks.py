"""Hooks that keep something else in place of each tensor that is saved for a backward pass."""

from __future__ import annotations

from _thread import _local

from gotensor import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from gotensor._C import Tensor


class _Thread(_local):
    def __init__(self) -> None:
        # The active hooks, innermost last, each with the engine's setting from before it.
        self.stack: list[tuple[Callable[[Tensor], Any], Callable[[Any], Tensor], int]] = []
        self.refusal: str | None = None


_thread = _Thread()


def are_active() -> bool:
    """Whether this thread has hooks."""
    return bool(_thread.stack)


class _Packed:
    __slots__ = ("unpack", "value")

    def __init__(self, unpack: Callable[[Any], Tensor], value: object) -> None:
        self.unpack, self.value = unpack, value

    def __call__(self) -> Tensor:
        return self.unpack(self.value)


def pack(tensor: Tensor) -> Callable[[], Tensor]:
    """Called by the engine for each saved tensor. It calls the result to get the tensor back."""
    pack_hook, unpack_hook, _ = _thread.stack[-1]
    return _Packed(unpack_hook, pack_hook(tensor))


class saved_tensors_hooks:
    """Within a block, have this thread's nodes keep `pack_hook(tensor)` for each saved tensor.

    A backward step gets the tensor back from `unpack_hook(packed)`. Only the innermost hooks apply.
    A write to a saved tensor is then no error: the step uses whatever `unpack_hook` returns.
    """

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        if _thread.refusal is not None:
            raise RuntimeError(_thread.refusal)
        _thread.stack.append((self.pack_hook, self.unpack_hook, _C._swap_packing(None)))

    def __exit__(self, *args: object) -> None:
        _C._swap_packing(_thread.stack[-1][2])
        _thread.stack.pop()


class save_on_cpu(saved_tensors_hooks):
    """Within a block, keep saved tensors in host memory, and copy each back when it is needed."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        def to_host(tensor: Tensor) -> tuple[Any, Tensor]:
            if not pin_memory:
                return tensor.device, tensor.cpu()
            copy = tensor.to("cpu", copy=True)
            return tensor.device, copy.pin_memory() if _can_pin(tensor) else copy

        def to_device(packed: tuple[Any, Tensor]) -> Tensor:
            return packed[1].to(packed[0], non_blocking=pin_memory)

        super().__init__(to_host, to_device)


def _can_pin(tensor: Tensor) -> bool:
    return tensor.is_cuda and tensor.layout == _C.strided and not _C._is_tracing()


class disable_saved_tensors_hooks:
    """Within a block, make any use of saved-tensor hooks a RuntimeError with this message."""

    def __init__(self, error_message: str) -> None:
        self._message = error_message

    def __enter__(self) -> None:
        if _thread.stack:
            raise RuntimeError(self._message)
        self._before, _thread.refusal = _thread.refusal, self._message

    def __exit__(self, *exception: object) -> None:
        _thread.refusal = self._before

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        from functools import wraps

        @wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            with disable_saved_tensors_hooks(self._message):
                return function(*args, **kwargs)

        return guarded
