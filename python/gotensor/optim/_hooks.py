"""Hooks around an optimizer's step, and around saving and loading its state."""

import functools
from collections import OrderedDict, defaultdict
from typing import Any

from gotensor import _profiling
from gotensor.nn.modules._hooks import Hook, register
from gotensor.utils.hooks import RemovableHandle

_Tables = defaultdict[str, OrderedDict[int, Hook]]

_shared: _Tables = defaultdict(OrderedDict)


def _register(tables: _Tables, event: str, hook: Hook, prepend: bool = False) -> RemovableHandle:
    return register(tables[event], hook, prepend, [])


def register_optimizer_step_pre_hook(hook: Hook) -> RemovableHandle:
    """Optimizer.register_step_pre_hook, for all optimizers. It runs before their own."""
    return _register(_shared, "before step", hook)


def register_optimizer_step_post_hook(hook: Hook) -> RemovableHandle:
    """Optimizer.register_step_post_hook, for all optimizers. It runs after their own."""
    return _register(_shared, "after step", hook)


class Hooked:
    """The hooks of Optimizer. Their tables are made on demand, since wrappers skip __init__."""

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Calls hook(optimizer, args, kwargs) before step. It may return new args and kwargs."""
        return _register(_tables(self), "before step", hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """Calls hook(optimizer, args, kwargs) after step."""
        return _register(_tables(self), "after step", hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Calls hook(optimizer) before state_dict."""
        return _register(_tables(self), "before saving", hook, prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Calls hook(optimizer, state_dict) after state_dict. It may return another."""
        return _register(_tables(self), "after saving", hook, prepend)

    def register_load_state_dict_pre_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Calls hook(optimizer, state_dict) before load_state_dict. It may return another."""
        return _register(_tables(self), "before loading", hook, prepend)

    def register_load_state_dict_post_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Calls hook(optimizer) after load_state_dict."""
        return _register(_tables(self), "after loading", hook, prepend)


def _tables(optimizer: Hooked) -> _Tables:
    tables: _Tables = vars(optimizer).setdefault("_hook_tables_", defaultdict(OrderedDict))
    return tables


def _own(optimizer: Hooked, event: str) -> list[Hook]:
    return list(vars(optimizer).get("_hook_tables_", {}).get(event, {}).values())


def notify(optimizer: Hooked, event: str) -> None:
    for hook in _own(optimizer, event):
        hook(optimizer)


def edited(optimizer: Hooked, event: str, state_dict: dict[str, Any]) -> dict[str, Any]:
    for hook in _own(optimizer, event):
        if (result := hook(optimizer, state_dict)) is not None:
            state_dict = result
    return state_dict


# The optimizers inside a step, where a call of a base class's step mustn't run the hooks again.
_stepping: set[int] = set()


def around(step: Hook) -> Hook:
    """Returns a step method that runs the hooks. Their args start with the optimizer."""

    @functools.wraps(step)
    def hooked_step(*args: Any, **kwargs: Any) -> Any:
        optimizer = args[0]
        is_watched = _shared or "_hook_tables_" in vars(optimizer) or _profiling.threads
        if not is_watched or id(optimizer) in _stepping:
            return step(*args, **kwargs)
        for hook in [*_shared["before step"].values(), *_own(optimizer, "before step")]:
            if (changed := hook(optimizer, args, kwargs)) is not None:
                if not isinstance(changed, tuple) or len(changed) != 2:
                    raise RuntimeError(f"a step's pre-hook returns (args, kwargs), got {changed!r}")
                args, kwargs = changed
        _stepping.add(id(optimizer))
        try:
            label = f"Optimizer.step#{type(optimizer).__name__}.step"
            result = _profiling.labelled(label, step, *args, **kwargs)
        finally:
            _stepping.discard(id(optimizer))
        for hook in [*_own(optimizer, "after step"), *_shared["after step"].values()]:
            hook(optimizer, args, kwargs)
        return result

    return hooked_step
