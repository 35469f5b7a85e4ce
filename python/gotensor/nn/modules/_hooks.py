"""The hooks that run around a module's forward."""

import functools
import itertools
import warnings
from collections import OrderedDict
from collections.abc import Callable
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

_keys = itertools.count()


def register(
    hooks: OrderedDict[int, Hook], hook: Hook, prepend: bool, options: list[dict[int, bool]]
) -> RemovableHandle:
    """Adds hook to a table, and marks it in the table of each option that it has."""
    # An unpickled module brings keys that another process counted.
    key = next(key for key in _keys if key not in hooks)
    hooks[key] = hook
    hooks.move_to_end(key, last=not prepend)
    for option in options:
        option[key] = True
    # Unlike a closure, a partial follows its module through pickle and deepcopy.
    return RemovableHandle(functools.partial(_forget, key, hooks, *options))


def register_backward(module: "Module", hook: Hook, prepend: bool, full: bool) -> RemovableHandle:
    """Adds a hook to the table that full backward hooks and the older kind share."""
    if module._backward_hooks and bool(module._is_full_backward_hook) != full:
        raise RuntimeError("a module can't have both full backward hooks and the older kind")
    module._is_full_backward_hook = full
    return register(module._backward_hooks, hook, prepend, [])


def without_module(hook: Hook, module: "Module", *args: Any) -> Any:
    """Calls a hook that doesn't take the module."""
    return hook(*args)


def _forget(key: int, *tables: dict[int, Any]) -> None:
    for table in tables:
        table.pop(key, None)


def call_with_hooks(module: "Module", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs the module's pre-hooks, its forward and its forward hooks."""
    output = None
    started: set[int] = set()

    def run_after(key: int, hook: Hook) -> Any:
        started.add(key)
        inputs = (args, kwargs) if key in module._forward_hooks_with_kwargs else (args,)
        replacement = hook(module, *inputs, output)
        return output if replacement is None else replacement

    try:
        # The tables are copied because a hook may remove itself.
        for key, hook in list(module._forward_pre_hooks.items()):
            args, kwargs = _run_before(module, key, hook, args, kwargs)
        backward = BackwardHooks(module)
        args = backward.watch_inputs(args)
        output = module.forward(*args, **kwargs)
        for key, hook in list(module._forward_hooks.items()):
            output = run_after(key, hook)
    except Exception:
        for key, hook in list(module._forward_hooks.items()):
            if key in module._forward_hooks_always_called and key not in started:
                try:
                    output = run_after(key, hook)
                except Exception as error:
                    message = f"an always_call hook raised {error!r} after an earlier error"
                    warnings.warn(message, stacklevel=3)
        raise
    return backward.watch_output(output)


def _run_before(
    module: "Module", key: int, hook: Hook, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if key not in module._forward_pre_hooks_with_kwargs:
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
