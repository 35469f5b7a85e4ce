"""The old ways of modules."""

from typing import Any

from gotensor import nn
from gotensor.legacy._rules import Function, renamed, rule
from gotensor.nn.modules import _state


@rule(nn.Module, "cuda")
def _cuda(modern: Function, self: nn.Module, *args: Any, **kwargs: Any) -> Any:
    return modern(self, *args, **renamed(kwargs, "device_id", "device"))


@rule(nn.Module, "train")
def _train(modern: Function, self: nn.Module, mode: Any = True) -> Any:
    return modern(self, bool(mode) if isinstance(mode, int) else mode)


@rule(nn.Module, "add_module")
def _add_module(modern: Function, self: nn.Module, name: str, module: Any) -> None:
    if isinstance(name, str) and "." in name and isinstance(module, nn.Module):
        self._modules[name] = module
    else:
        modern(self, name, module)


@rule(_state, "stray_keys", own_calls=True)
def _stray_keys(modern: Function, module: nn.Module, state: Any, prefix: str, own: Any) -> Any:
    dotted = tuple(f"{prefix}{name}." for name in module._modules if "." in name)
    return [key for key in modern(module, state, prefix, own) if not key.startswith(dotted)]
