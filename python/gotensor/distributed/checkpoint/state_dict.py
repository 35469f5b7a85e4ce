"""A model's state dict, under keys that don't depend on the wrappers around the model."""

from dataclasses import dataclass
from typing import Any

from gotensor._C import Tensor
from gotensor._dynamo.eval_frame import OptimizedModule
from gotensor._loading import lazy as _lazy
from gotensor.distributed import broadcast_object_list
from gotensor.distributed.algorithms._checkpoint.checkpoint_wrapper import ActivationWrapper
from gotensor.nn import Module
from gotensor.nn.parallel import DistributedDataParallel

__all__ = ["StateDictOptions", "get_model_state_dict", "set_model_state_dict"]
__getattr__ = _lazy.getter(__name__)


@dataclass
class StateDictOptions:
    """How to get or set a state dict. Each is whole here, since nothing is sharded."""

    full_state_dict: bool = False
    cpu_offload: bool = False
    ignore_frozen_params: bool = False
    keep_submodule_prefixes: bool = True
    strict: bool = True
    broadcast_from_rank0: bool = False
    flatten_optimizer_state_dict: bool = False
    dsd_fqn_modifiers: str = "_fqn_modifiers"


def _unwrapped(model: Module, key: str) -> str:
    """A key without the steps from a wrapper to the module in it."""
    kept: list[str] = []
    owner: object = model
    for step in key.split("."):
        while isinstance(owner, ActivationWrapper) and step not in owner._modules:
            owner = owner._checkpoint_wrapped_module  # A state dict leaves this step out.
        if not isinstance(owner, ActivationWrapper | DistributedDataParallel | OptimizedModule):
            kept.append(step)
        owner = owner._modules.get(step) if isinstance(owner, Module) else None
    return ".".join(kept)


def get_model_state_dict(
    model: Module, *, submodules: set[Module] | None = None, options: StateDictOptions | None = None
) -> dict[str, Any]:
    """The state dict, without the prefixes of `DistributedDataParallel` and `compile`."""
    options = options or StateDictOptions()
    if submodules:
        raise NotImplementedError("submodules isn't supported: pass the submodule as the model")
    state = {_unwrapped(model, key): value for key, value in model.state_dict().items()}
    if options.ignore_frozen_params:
        for name, parameter in model.named_parameters():
            if not parameter.requires_grad:
                del state[_unwrapped(model, name)]
    if options.cpu_offload:
        state |= {key: value.cpu() for key, value in state.items() if isinstance(value, Tensor)}
    return state


def set_model_state_dict(
    model: Module, model_state_dict: dict[str, Any], *, options: StateDictOptions | None = None
) -> Any:
    """Load what `get_model_state_dict` gave. Returns the missing and the unexpected keys.

    With `full_state_dict`, a model that has meta tensors takes the dict's own tensors.
    """
    options = options or StateDictOptions()
    given = [model_state_dict]
    if options.broadcast_from_rank0:
        if not options.full_state_dict:
            raise ValueError("broadcast_from_rank0 needs full_state_dict")
        broadcast_object_list(given, src=0)
    own = model.state_dict()
    keys = {_unwrapped(model, key): key for key in own}
    state = {keys.get(key, key): value for key, value in given[0].items()}
    devices = {value.device for value in own.values() if isinstance(value, Tensor)}
    real = {device for device in devices if device.type != "meta"}
    assign = options.full_state_dict and real != devices
    if assign and len(real) > 1:
        raise ValueError("a model with meta tensors must have its others on one device")
    if assign and real:
        (device,) = real
        state |= {k: v.to(device) for k, v in state.items() if isinstance(v, Tensor)}
    return model.load_state_dict(state, strict=options.strict, assign=assign)
