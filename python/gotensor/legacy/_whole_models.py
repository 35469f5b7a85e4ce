"""Layers from an old checkpoint get what today's have and theirs didn't."""

from functools import cache
from inspect import Parameter, signature
from typing import Any

from gotensor import nn
from gotensor._launcher.alias import own_name
from gotensor.legacy._rules import Function, rule
from gotensor.nn.modules._loss_base import _Loss
from gotensor.nn.modules.instancenorm import _InstanceNorm

_STATISTICS = ("running_mean", "running_var")
# Arguments that no layer keeps under their name.
_NOT_KEPT = {"bias", "device", "dtype", "reduce", "size_average"}


@cache
def _defaults(cls: type) -> dict[str, Any]:
    """The default options of the built-in layers that a class derives from."""
    built_in = [c for c in cls.__mro__[::-1] if own_name(c.__module__).startswith("gotensor.nn")]
    return {
        name: option.default
        for base in built_in
        for name, option in signature(base.__init__).parameters.items()  # type: ignore[misc]
        if option.default is not Parameter.empty and name not in _NOT_KEPT and name[0] != "_"
    }


@rule(nn.Module, "__setstate__", own_calls=True)
def _restore(modern: Function, self: Any, state: dict[str, Any]) -> None:
    modern(self, state)
    if "_backend" not in state:  # Every module had this, up to 1.2.
        return
    del vars(self)["_backend"]
    if isinstance(self, _Loss) and "reduction" not in state:
        reduction = "mean" if state.get("size_average", True) else "sum"
        self.reduction = reduction if state.get("reduce", True) else "none"
    elif getattr(self, "reduction", None) == "elementwise_mean":
        self.reduction = "mean"
    if isinstance(self, nn.Upsample) and "align_corners" not in state:
        self.mode = state.get("mode", "bilinear" if "Bilinear" in self._get_name() else "nearest")
        self.align_corners = True if self.mode.endswith("linear") else None
    if isinstance(self, nn.PairwiseDistance):
        vars(self).setdefault("keepdim", True)
        return
    cls: type = type(self)
    for name, default in _defaults(cls).items():
        if not hasattr(self, name):
            vars(self)[name] = default


@rule(_InstanceNorm, "__setstate__", own_calls=True)
def _restore_instance_norm(modern: Function, self: Any, state: dict[str, Any]) -> None:
    # Before 0.4 it kept statistics, but never used them.
    modern(self, {"track_running_stats": False} | state)
    if not self.track_running_stats:
        self._buffers.update(dict.fromkeys(_STATISTICS))


@rule(_InstanceNorm, "_load_from_state_dict", own_calls=True)
def _load_instance_norm(
    modern: Function, self: Any, state: Any, prefix: str, metadata: Any, *args: Any, **kwargs: Any
) -> None:
    if not self.track_running_stats and "version" not in metadata:
        for name in _STATISTICS:
            state.pop(prefix + name, None)
    modern(self, state, prefix, metadata, *args, **kwargs)
