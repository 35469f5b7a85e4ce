"""Hooks that run for every module, before the module's own."""

from gotensor.nn.modules import _hooks
from gotensor.nn.modules._hooks import ACTIVE, SHARED, Hook
from gotensor.utils.hooks import RemovableHandle


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """Module.register_forward_pre_hook, for all modules."""
    return _hooks.register(SHARED._forward_pre_hooks, hook, False, [ACTIVE])


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Module.register_forward_hook, for all modules."""
    options = [ACTIVE, SHARED._forward_hooks_with_kwargs] if with_kwargs else [ACTIVE]
    if always_call:
        options.append(SHARED._forward_hooks_always_called)
    return _hooks.register(SHARED._forward_hooks, hook, False, options)


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    """Module.register_full_backward_pre_hook, for all modules."""
    return _hooks.register(SHARED._backward_pre_hooks, hook, False, [ACTIVE])


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    """Module.register_full_backward_hook, for all modules."""
    return _hooks.register_backward(SHARED, hook, False, True, ACTIVE)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    """Module.register_backward_hook, for all modules."""
    return _hooks.register_backward(SHARED, hook, False, False, ACTIVE)
