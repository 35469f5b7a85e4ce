"""Moving a module's tensors to and from a flat dictionary."""

import warnings
from collections import OrderedDict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import gotensor
from gotensor import __future__ as future
from gotensor._C import Tensor
from gotensor.nn.parameter import Parameter, is_lazy
from gotensor.utils._swap import swap_tensors

if TYPE_CHECKING:
    from gotensor.nn.modules.module import Module

EXTRA_STATE = "_extra_state"

# The entry of a module's metadata that carries load_state_dict's assign to each submodule.
ASSIGN = "assign_to_params_buffers"


class _IncompatibleKeys(NamedTuple):
    """What load_state_dict couldn't pair up."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        missing_keys, unexpected_keys = self
        if missing_keys or unexpected_keys:
            return f"_IncompatibleKeys({missing_keys=}, {unexpected_keys=})"
        return "<All keys matched successfully>"


def new_state_dict() -> dict[str, Any]:
    """Returns an empty state dict with room for each module's version, as checkpoints hold it."""
    state: Any = OrderedDict()
    state._metadata = OrderedDict()
    return state


def own_tensors(module: "Module") -> dict[str, Tensor]:
    """Returns the parameters and persistent buffers of module itself, by name."""
    return {
        name: tensor
        for name, tensor in (*module._parameters.items(), *module._buffers.items())
        if tensor is not None and name not in module._non_persistent_buffers_set
    }


def load(module: "Module", state: Mapping[str, Any], strict: bool, assign: bool) -> Any:
    """Hands module and each of its descendants their part of state."""
    if not isinstance(state, Mapping):
        raise TypeError(f"load_state_dict: expected a mapping, got {type(state).__name__}")
    metadata = getattr(state, "_metadata", None) or {}
    missing: list[str] = []
    unexpected: list[str] = []
    problems: list[str] = []

    def visit(current: "Module", entries: dict[str, Any], prefix: str) -> None:
        local = {**metadata.get(prefix[:-1], {}), ASSIGN: assign}
        arguments = (entries, prefix, local, True, missing, unexpected, problems)
        for hook in list(current._load_state_dict_pre_hooks.values()):
            hook(current, *arguments)
        current._load_from_state_dict(*arguments)
        for name, child in current._modules.items():
            if child is not None:
                inner = f"{prefix}{name}."
                visit(child, {k: v for k, v in entries.items() if k.startswith(inner)}, inner)
        for hook in list(current._load_state_dict_post_hooks.values()):
            hook(current, _IncompatibleKeys(missing, unexpected))

    # A copy, since a module that reads an older layout renames entries as it goes.
    visit(module, dict(state), "")
    if strict and missing:
        problems.append(f"missing from the state dict: {', '.join(missing)}")
    if strict and unexpected:
        problems.append(f"not in the module: {', '.join(unexpected)}")
    if problems:
        heading = f"load_state_dict: the state dict doesn't fit {type(module).__name__}:"
        raise RuntimeError("\n  ".join([heading, *problems]))
    return _IncompatibleKeys(missing, unexpected)


def load_tensor(module: "Module", name: str, value: object, assign: bool) -> str | None:
    """Gives the module's tensor of that name a value, or returns why it can't take it."""
    target = getattr(module, name)
    if not isinstance(value, Tensor):
        return f"expected a tensor, got {type(value).__name__}"
    if is_lazy(value):
        return None if is_lazy(target) else "the saved tensor has no shape yet"
    if is_lazy(target):
        target.materialize(value.shape)
    if target.dim() == 0 and value.shape == (1,):
        # Checkpoints from before PyTorch 0.4 have no 0-dim tensors.
        value = value.detach()[0]
    if value.shape != target.shape:
        return f"size mismatch: expected {list(target.shape)}, got {list(value.shape)}"

    if not assign:
        if target.is_meta and not value.is_meta:
            message = f"{name} is on the meta device, so copying into it keeps nothing"
            warnings.warn(f"{message}: pass assign=True to load_state_dict", stacklevel=2)
        with gotensor.no_grad():
            target.copy_(value)
    elif isinstance(target, Parameter) and future.get_swap_module_params_on_conversion():
        swap_tensors(target, Parameter(value.detach(), target.requires_grad))
    elif not isinstance(target, Parameter):
        setattr(module, name, value)
    elif isinstance(value, Parameter):
        setattr(module, name, value.requires_grad_(target.requires_grad))
    else:
        setattr(module, name, Parameter(value, target.requires_grad))
    return None


def stray_keys(module: "Module", state: Mapping[str, Any], prefix: str, own: set[str]) -> list[str]:
    """Returns the keys under prefix that name neither one of own nor something in a child."""
    stray = []
    for key in state:
        if key.startswith(prefix):
            head, dot, _ = key.removeprefix(prefix).partition(".")
            if not (module._modules.get(head) is not None if dot else head in own):
                stray.append(key)
    return stray
