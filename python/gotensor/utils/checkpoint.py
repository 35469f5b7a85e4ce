"""Trades time for memory: a function's activations are freed, and recomputed for backward."""

import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial, reduce
from typing import Any, TypeVar

import gotensor
from gotensor import _C, autograd, cuda
from gotensor._C import Tensor
from gotensor.autograd import _passes, _saved_hooks
from gotensor.autograd.graph import saved_tensors_hooks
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
    "set_checkpoint_early_stop",
    "set_device_states",
]

_T = TypeVar("_T")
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
        if _passes.is_limited():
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


class _Thread(threading.local):
    early_stop: bool | None = None


_thread = _Thread()


@contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """Within a block, override the `early_stop` of this thread's calls of `checkpoint`."""
    before, _thread.early_stop = _thread.early_stop, enable
    try:
        yield
    finally:
        _thread.early_stop = before


class _Arguments(autograd.Function):
    """Saves a checkpoint's arguments through the hooks around it, such as an outer checkpoint's."""

    @staticmethod
    def forward(ctx: Any, anchor: Tensor, *tensors: Tensor | None) -> Any:
        ctx.save_for_backward(*tensors)
        return anchor.detach()


def _kept(args: tuple[Any, ...]) -> Callable[[], Iterable[Any]]:
    """A function that returns the arguments again."""
    if not _saved_hooks.are_active():
        return _unmodified(args)
    tensors = [x if isinstance(x, Tensor) and not x.is_inference() else None for x in args]
    others = _unmodified([x if t is None else None for x, t in zip(args, tensors, strict=True)])
    anchor = gotensor.empty(0, dtype=gotensor.float32, device="cpu", requires_grad=True)
    node = _Arguments.apply(anchor, *tensors).grad_fn
    return lambda: [
        x if t is None else t for x, t in zip(others(), node.saved_tensors, strict=True)
    ]


def _unmodified(tree: _T) -> Callable[[], _T]:
    """A function that returns the tree, and fails if a tensor in it has been written since."""
    versions = [(x, x._version) for x in tensors_in(tree) if not x.is_inference()]

    def checked() -> _T:
        if any(x._version != version for x, version in versions):
            raise RuntimeError("a checkpoint's argument was modified in place, so it can't rerun")
        return tree

    return checked


def _described(tensor: Tensor) -> tuple[Any, ...]:
    return tuple(tensor.shape), tensor.dtype, tensor.device


class _Slot:
    """What a node keeps in place of a saved tensor."""

    __slots__ = ("__weakref__", "described", "recomputed", "weight")

    def __init__(self, tensor: Tensor) -> None:
        self.described = _described(tensor)
        # A leaf stays alive anyway, so a write to it is still noticed.
        is_weight = tensor.requires_grad and tensor.is_leaf
        self.weight = (tensor, tensor._version) if is_weight else None
        # By thread, a rerun's tensor and its version, until the node takes them.
        self.recomputed: dict[int, tuple[Tensor, int]] = {}


class _RerunComplete(Exception):
    """Ends a rerun that has produced every tensor that the first run saved."""


class _Segment:
    """One call of a function, whose nodes keep slots. The first to be read makes it run again.

    The graph itself stays, so any pass can go through it, and reach what the function closed over.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        conditions: _Conditions,
        context: AbstractContextManager[Any],
        early_stop: bool,
    ) -> None:
        self._function, self._args, self._kwargs = function, _kept(args), _unmodified(kwargs)
        self._conditions, self._context, self._early_stop = conditions, context, early_stop
        self._slots: list[weakref.ref[_Slot]] = []
        self.has_returned = False
        # Threads may go through the segment at once. Each recomputes it for itself, in turn.
        self._lock = threading.RLock()

    def pack(self, tensor: Tensor) -> _Slot:
        slot = _Slot(tensor)
        self._slots.append(weakref.ref(slot))
        return slot

    def unpack(self, slot: _Slot) -> Tensor:
        thread = threading.get_ident()
        if slot.weight is not None:
            return _at_version(*slot.weight)
        if thread not in slot.recomputed:
            with self._lock:
                self._recompute(thread)
        return _at_version(*slot.recomputed.pop(thread))

    def _recompute(self, thread: int) -> None:
        expected, count = len(self._slots), 0
        # A backward pass inside the first run needs only what has been saved so far.
        stops = self._early_stop or not self.has_returned

        def fill(tensor: Tensor) -> Tensor:
            nonlocal count
            count, tensor = count + 1, tensor.detach()
            slot = self._slots[count - 1]() if count <= expected else None
            if slot is not None and slot.described != _described(tensor):
                raise _changed(f"a step saved {slot.described}", _described(tensor))
            if slot is not None and slot.weight is None:
                slot.recomputed[thread] = tensor, tensor._version
            if stops and count >= expected:
                raise _RerunComplete
            return tensor

        args, kwargs = self._args(), self._kwargs()
        hooks = saved_tensors_hooks(fill, lambda tensor: tensor)
        try:
            with self._conditions.restored(), self._context, hooks, suppress(_RerunComplete):
                self._function(*args, **kwargs)
            if count < expected or (count > expected and not stops):
                raise _changed(f"it saved {expected} tensors", count)
        except BaseException:
            for slot in filter(None, (slot() for slot in self._slots)):
                slot.recomputed.pop(thread, None)
            raise


def _changed(first: str, second: object) -> CheckpointError:
    return CheckpointError(
        f"a checkpointed function must do the same each time it runs, but {first} at first, and "
        f"then {second}"
    )


def _at_version(tensor: Tensor, version: int) -> Tensor:
    if tensor._version != version:
        raise RuntimeError("a tensor that a checkpointed function saved was modified in place")
    return tensor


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
    need no gradient, and `context_fn`, which returns a context manager for each run. With
    `early_stop`, its second run ends at the last tensor that the first one saved. That run is
    always checked to save tensors like the first one's.
    """
    if _is_reentrant(use_reentrant):
        if kwargs or debug or context_fn is not noop_context_fn:
            names = ", ".join(kwargs) or "context_fn or debug"
            raise ValueError(f"checkpoint takes {names} only with use_reentrant=False")
        return CheckpointFunction.apply(function, preserve_rng_state, *args)
    if determinism_check not in ("default", "none"):
        raise ValueError(f"expected 'default' or 'none', got {determinism_check=}")
    first, second = context_fn()
    if not _C.is_grad_enabled():
        with first:
            return function(*args, **kwargs)
    conditions = _Conditions((args, kwargs), preserve_rng_state)
    stops = early_stop if _thread.early_stop is None else _thread.early_stop
    segment = _Segment(function, args, kwargs, conditions, second, stops)
    with saved_tensors_hooks(segment.pack, segment.unpack), first:
        result = function(*args, **kwargs)
    segment.has_returned = True
    return result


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
