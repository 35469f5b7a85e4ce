"""Calling the copies of a module side by side."""

from collections.abc import Callable, Sequence
from typing import Any

import gotensor
from gotensor import _C
from gotensor._C import Tensor
from gotensor.nn.modules.module import Module
from gotensor.nn.parallel._moving import index_of
from gotensor.utils._pytree import tensors_in

__all__ = ["get_a_var", "parallel_apply"]


def parallel_apply(
    modules: Sequence[Module],
    inputs: Sequence[Any],
    kwargs_tup: Sequence[dict[str, Any]] | None = None,
    devices: Sequence[Any] | None = None,
) -> list[Any]:
    """Calls each module in a thread, with its arguments, and with its GPU as the current one.

    That GPU is by default the one that holds the first tensor among the arguments.
    """
    count = len(modules)
    columns = (modules, inputs, kwargs_tup or [{}] * count, devices or [None] * count)
    if len(lengths := {len(column) for column in columns}) > 1:
        raise AssertionError(f"parallel_apply: expected lists of one length, got {sorted(lengths)}")
    calls = [_prepared(*row) for row in zip(*columns, strict=True)]
    # A trace or a recomputation records only this thread.
    if count < 2 or _C._modes() < 0:
        return [call() for call in calls]
    from concurrent.futures import ThreadPoolExecutor

    # Replicas may wait for each other, as those of a synchronised batch norm do.
    with ThreadPoolExecutor(count) as threads:
        futures = [threads.submit(_in_these_modes(call)) for call in calls]
    return [future.result() for future in futures]


def _prepared(module: Module, input: Any, kwargs: dict[str, Any], device: Any) -> Callable[[], Any]:
    if device is None:
        device = -1 if (first := get_a_var(input)) is None else first.get_device()
    gpu = index_of(device)
    stream = None if gpu < 0 else gotensor.cuda.current_stream(gpu)

    def call() -> Any:
        with gotensor.cuda.device(gpu), gotensor.cuda.stream(stream):
            return module(*(input if isinstance(input, list | tuple) else [input]), **kwargs)

    return call


def _in_these_modes(call: Callable[[], Any]) -> Callable[[], Any]:
    """Returns call for a short-lived thread, to which it gives this one's modes."""
    inference, grad = gotensor.is_inference_mode_enabled(), gotensor.is_grad_enabled()
    lowered = _C._autocast("cuda")

    def run() -> Any:
        _C._set_autocast("cuda", lowered)
        with gotensor.inference_mode(inference), gotensor.set_grad_enabled(grad):
            return call()

    return run


def get_a_var(obj: Any) -> Tensor | None:
    """Returns the first tensor in nested containers, if there is one."""
    return next(iter(tensors_in(obj)), None)
