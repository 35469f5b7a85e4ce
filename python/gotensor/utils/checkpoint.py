"""Trades time for memory: a function's activations are freed, and recomputed for backward."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial, reduce
from itertools import zip_longest
from typing import Any

import gotensor
from gotensor import _C, autograd, cuda
from gotensor._C import Tensor
from gotensor.autograd._backward import is_pass_limited
from gotensor.utils._pytree import tensors_in

__all__ = [
    "CheckpointError",
    "CheckpointFunction",
    "check_backward_validity",
    "checkpoint",
    "checkpoint_sequential",
    "detach_variable",
    "get_device_states",
    "noop_context_fn",
    "set_device_states",
]

_Contexts = tuple[AbstractContextManager[Any], AbstractContextManager[Any]]


class CheckpointError(RuntimeError):
    """A checkpointed function did something else when it ran again."""


def noop_context_fn() -> _Contexts:
    """Contexts for the first run and for the second that do nothing."""
    return nullcontext(), nullcontext()


def detach_variable(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Replace each tensor by a leaf that shares its memory and its `requires_grad`."""
    return tuple(
        x.detach().requires_grad_(x.requires_grad) if isinstance(x, Tensor) else x for x in inputs
    )


def check_backward_validity(inputs: Iterable[Any]) -> None:
    """Warn if a reentrant checkpoint of these inputs would get no backward pass."""
    if not any(isinstance(x, Tensor) and x.requires_grad for x in inputs):
        warnings.warn("no input requires grad, so the checkpoint gives no gradients", stacklevel=2)


def get_device_states(*args: Any) -> tuple[list[int], list[Tensor]]:
    """The GPUs that the arguments' tensors are on, and the states of their generators."""
    devices = [x.get_device() for x in tensors_in(args) if x.is_cuda]
    return devices, [cuda.get_rng_state(device) for device in devices]


def set_device_states(
    devices: Iterable[int], states: Iterable[Tensor], *, device_type: str | None = None
) -> None:
    """Restore what `get_device_states` returned."""
    for device, state in zip(devices, states, strict=True):
        cuda.set_rng_state(state, device)


class _Conditions:
    """The state, beside its arguments, that decides what a function computes."""

    def __init__(self, arguments: Any, preserve_rng_state: bool) -> None:
        self._autocast = [
            (kind, gotensor.get_autocast_dtype(kind), gotensor.is_autocast_enabled(kind))
            for kind in ("cpu", "cuda")
        ]
        self._whole_nodes = _C._swap_whole_nodes(None)
        gpus = {x.get_device() for x in tensors_in(arguments) if x.is_cuda}
        if cuda.is_initialized():
            gpus.add(cuda.current_device())
        places: list[Any] = ["cpu", *gpus] if preserve_rng_state else []
        self._draws = [(place, _C._generator_default(place).get_state()) for place in places]

    @contextmanager
    def restored(self) -> Iterator[None]:
        with ExitStack() as stack:
            for place, state in self._draws:
                generator = _C._generator_default(place)
                stack.callback(generator.set_state, generator.get_state())
                generator.set_state(state)
            for kind, dtype, enabled in self._autocast:
                if enabled or gotensor.is_autocast_enabled(kind):
                    stack.enter_context(gotensor.amp.autocast(kind, dtype, enabled))
            stack.callback(_C._swap_whole_nodes, _C._swap_whole_nodes(self._whole_nodes))
            stack.enter_context(autograd.enable_grad())
            yield


class CheckpointFunction(autograd.Function):
    """The reentrant checkpoint: its backward step runs the function, and a pass of its own."""

    @staticmethod
    def forward(
        ctx: Any, function: Callable[..., Any], preserve_rng_state: bool, *args: Any
    ) -> Any:
        check_backward_validity(args)
        ctx.function, ctx.conditions = function, _Conditions(args, preserve_rng_state)
        ctx.constants = [None if isinstance(x, Tensor) else x for x in args]
        ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in args))
        return function(*args)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        if is_pass_limited():
            raise RuntimeError(
                "a reentrant checkpoint can't be part of autograd.grad or backward(inputs=...): "
                "pass use_reentrant=False"
            )
        leaves = detach_variable(ctx.saved_tensors)
        args = [c if x is None else x for x, c in zip(leaves, ctx.constants, strict=True)]
        with ctx.conditions.restored():
            result = ctx.function(*args)
        outputs = result if isinstance(result, tuple) else (result,)
        live = [i for i, y in enumerate(outputs) if isinstance(y, Tensor) and y.requires_grad]
        if not live:
            raise RuntimeError("no result of the checkpointed function requires grad")
        autograd.backward([outputs[i] for i in live], [gradients[i] for i in live])
        return None, None, *(None if x is None else x.grad for x in leaves)


def _described(saved: Sequence[Tensor | None]) -> list[Any]:
    return [None if x is None else (tuple(x.shape), x.dtype, x.device) for x in saved]


class _Recomputed(threading.local):
    def __init__(self) -> None:
        self.saved: dict[int, Any] = {}


class _Segment:
    """The part of a graph that one call made. Its nodes hold saved tensors only while they run.

    The graph itself stays, so any pass can go through it, and reach what the function closed over.
    """

    def __init__(
        self,
        call: Callable[[], Any],
        arguments: Any,
        preserve_rng_state: bool,
        context: AbstractContextManager[Any],
    ) -> None:
        self._call, self._context = call, context
        self._conditions = _Conditions(arguments, preserve_rng_state)
        self._versions = [(x, x._version) for x in tensors_in(arguments)]
        self._expected: list[Any] = []
        # Threads may go through the segment at once. Each recomputes it for itself, in turn.
        self._lock = threading.RLock()
        self._recomputed = _Recomputed()

    def _run(self) -> tuple[Any, Any]:
        mark = _C._node_count()
        result = self._call()
        return result, _C._saving_nodes(tensors_in(result), mark)

    def record(self) -> Any:
        result, nodes = self._run()
        for i, (node, handle) in enumerate(nodes):
            self._expected.append(_described(_C._take_saved(handle, False)))
            users: set[int] = set()
            node.register_prehook(partial(self._fill, i, handle, users))
            node.register_hook(partial(self._empty, handle, users))
        return result

    def _fill(self, i: int, handle: object, users: set[int], _: object) -> None:
        with self._lock:
            if i not in self._recomputed.saved:
                self._recompute()
            users.add(threading.get_ident())
            _C._put_saved(handle, self._recomputed.saved.pop(i))

    def _empty(self, handle: object, users: set[int], *_: object) -> None:
        with self._lock:
            users.discard(threading.get_ident())
            if not users:
                _C._take_saved(handle, False)

    def _recompute(self) -> None:
        if any(x._version != version for x, version in self._versions):
            raise RuntimeError("a checkpoint's argument was modified in place, so it can't rerun")
        with self._conditions.restored(), self._context:
            _, nodes = self._run()
        saved = [_C._take_saved(handle, True) for _, handle in nodes]
        for first, second in zip_longest(self._expected, map(_described, saved)):
            if first != second:
                raise CheckpointError(
                    f"a checkpointed function must do the same each time it runs, but a step "
                    f"saved {first} at first, and then {second}"
                )
        self._recomputed.saved = dict(enumerate(saved))


def _is_reentrant(use_reentrant: bool | None) -> bool:
    if use_reentrant is None:
        warnings.warn("use_reentrant is True unless it is given; False does more", stacklevel=3)
    return use_reentrant is None or use_reentrant


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], _Contexts] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Return `function(*args, **kwargs)`, and run it again for backward in place of saving tensors.

    The second run has the first one's autocast state, and with `preserve_rng_state` its draws.
    Only `use_reentrant=False` takes keyword arguments, nested tensors, `autograd.grad`, inputs that
    need no gradient, and `context_fn`, which returns a context manager for each run. The second
    run always goes to the end, and is always checked to save tensors like the first one's.
    """
    if _is_reentrant(use_reentrant):
        if kwargs or debug or context_fn is not noop_context_fn:
            names = ", ".join(kwargs) or "context_fn or debug"
            raise ValueError(f"checkpoint takes {names} only with use_reentrant=False")
        return CheckpointFunction.apply(function, preserve_rng_state, *args)
    if determinism_check not in ("default", "none"):
        raise ValueError(f"expected 'default' or 'none', got {determinism_check=}")
    call, (first, second) = partial(function, *args, **kwargs), context_fn()
    if not _C.is_grad_enabled():
        with first:
            return call()
    segment = _Segment(call, (args, kwargs), preserve_rng_state, second)
    with first:
        return segment.record()


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Run layers in turn, as `segments` groups of which all but the last are checkpointed."""
    layers = list(functions)
    if not 0 < segments <= len(layers):
        raise ValueError(f"can't split {len(layers)} layers into {segments} segments")
    size, reentrant = len(layers) // segments, _is_reentrant(use_reentrant)

    def run(start: int, stop: int | None, value: Any) -> Any:
        return reduce(lambda x, layer: layer(x), layers[start:stop], value)

    last = size * (segments - 1)
    for start in range(0, last, size):
        group = partial(run, start, start + size)
        input = checkpoint(
            group, input, use_reentrant=reentrant, preserve_rng_state=preserve_rng_state
        )
    return run(last, None, input)
