"""The hooks that run around a module's forward."""

import warnings
from collections import OrderedDict
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from gotensor.nn.modules._backward_hooks import BackwardHooks
from gotensor.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from gotensor.nn.modules.module import Module

Hook = Callable[..., Any]

# A module's attributes for hooks and their options. The names are those in pickled PyTorch models.
TABLES = (
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
    "_backward_pre_hooks",
    "_backward_hooks",
    "_state_dict_pre_hooks",
    "_state_dict_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)


# The tables of the hooks that run for every module, and the keys of all those hooks.
SHARED = SimpleNamespace(_is_full_backward_hook=None, **{name: OrderedDict() for name in TABLES})
ACTIVE: dict[int, bool] = OrderedDict()


def register(
    hooks: OrderedDict[int, Hook], hook: Hook, prepend: bool, options: list[dict[int, bool]]
) -> RemovableHandle:
    """Adds hook to a table, and marks it in the table of each option that it has."""
    handle = RemovableHandle(hooks, extra_dict=options)
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    for option in options:
        option[handle.id] = True
    return handle


def register_backward(
    module: Any, hook: Hook, prepend: bool, full: bool, *options: dict[int, bool]
) -> RemovableHandle:
    """Adds a hook to the table that full backward hooks and the older kind share."""
    if module._backward_hooks and bool(module._is_full_backward_hook) != full:
        raise RuntimeError("a module can't have both full backward hooks and the older kind")
    module._is_full_backward_hook = full
    return register(module._backward_hooks, hook, prepend, [*options])


class _WrappedHook:
    """A hook that runs before a state dict loads. The name and the fields are those in pickles."""

    def __init__(self, hook: Hook, with_module: bool) -> None:
        self.hook, self.with_module = hook, with_module

    def __call__(self, module: "Module", *args: Any) -> Any:
        return self.hook(module, *args) if self.with_module else self.hook(*args)


def call_with_hooks(module: "Module", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs the module's pre-hooks, its forward and its forward hooks."""
    output = None
    started: set[tuple[int, int]] = set()
    owners = (SHARED, module) if ACTIVE else (module,)

    # The tables are copied because a hook may remove itself.
    def hooks(table: str) -> list[tuple[Any, int, Hook]]:
        return [(o, key, hook) for o in owners for key, hook in getattr(o, table).items()]

    def run_after(owner: Any, key: int, hook: Hook) -> Any:
        started.add((id(owner), key))
        inputs = (args, kwargs) if key in owner._forward_hooks_with_kwargs else (args,)
        replacement = hook(module, *inputs, output)
        return output if replacement is None else replacement

    try:
        for owner, key, hook in hooks("_forward_pre_hooks"):
            with_kwargs = key in owner._forward_pre_hooks_with_kwargs
            args, kwargs = _run_before(module, with_kwargs, hook, args, kwargs)
        backward = BackwardHooks(module, owners)
        args = backward.watch_inputs(args)
        output = backward.run_forward(args, kwargs)
        for owner, key, hook in hooks("_forward_hooks"):
            output = run_after(owner, key, hook)
    except Exception:
        for owner, key, hook in hooks("_forward_hooks"):
            if key in owner._forward_hooks_always_called and (id(owner), key) not in started:
                try:
                    output = run_after(owner, key, hook)
                except Exception as error:
                    message = f"an always_call hook raised {error!r} after an earlier error"
                    warnings.warn(message, stacklevel=3)
        raise
    return backward.watch_output(output)


def _run_before(
    module: "Module", with_kwargs: bool, hook: Hook, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if not with_kwargs:
        result = hook(module, args)
        if result is not None:
            args = result if isinstance(result, tuple) else (result,)
        return args, kwargs

    result = hook(module, args, kwargs)
    if result is None:
        return args, kwargs
    if not isinstance(result, tuple) or len(result) != 2:
        raise RuntimeError(
            f"a pre-hook with_kwargs returns None or the pair (args, kwargs), got {result!r}"
        )
    return result
