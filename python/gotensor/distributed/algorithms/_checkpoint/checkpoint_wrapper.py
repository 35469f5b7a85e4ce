"""Wrappers that change how a module's activations are saved, but not its state dict's keys."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from typing import Any

from gotensor.autograd.graph import save_on_cpu
from gotensor.nn import Module, Parameter
from gotensor.utils.checkpoint import checkpoint

_CHECKPOINT_WRAPPED_MODULE = "_checkpoint_wrapped_module"
_CHECKPOINT_PREFIX = f"{_CHECKPOINT_WRAPPED_MODULE}."


class CheckpointImpl(Enum):
    """Which kind of `utils.checkpoint` to use."""

    REENTRANT = auto()
    NO_REENTRANT = auto()


def _rename(state: dict[str, Any], old: str, new: str) -> None:
    renamed = {new + key[len(old) :]: state.pop(key) for key in list(state) if key.startswith(old)}
    state.update(renamed)


def _hide_wrapper(module: Module, state: dict[str, Any], prefix: str, *rest: object) -> None:
    _rename(state, prefix + _CHECKPOINT_PREFIX, prefix)


def _show_wrapper(module: Module, state: dict[str, Any], prefix: str, *rest: object) -> None:
    _rename(state, prefix, prefix + _CHECKPOINT_PREFIX)


class ActivationWrapper(Module):
    """Holds a module, and stands in for its attributes and items."""

    def __init__(self, mod: Module) -> None:
        super().__init__()
        self._checkpoint_wrapped_module: Any = mod
        self.register_state_dict_post_hook(_hide_wrapper)
        self.register_load_state_dict_pre_hook(_show_wrapper)

    def __getattr__(self, name: str) -> Any:
        if name == _CHECKPOINT_WRAPPED_MODULE or name.startswith("__") or name in self._modules:
            return super().__getattr__(name)
        own = name in self._parameters or name in self._buffers
        return super().__getattr__(name) if own else getattr(self._checkpoint_wrapped_module, name)

    def __getitem__(self, key: int) -> Any:
        return self._checkpoint_wrapped_module[key]

    def named_parameters(self, *args: Any, **kwargs: Any) -> Iterator[tuple[str, Parameter]]:
        """The parameters, under the names that they have in the state dict."""
        for name, parameter in super().named_parameters(*args, **kwargs):
            yield name.replace(_CHECKPOINT_PREFIX, ""), parameter


class OffloadWrapper(ActivationWrapper):
    """Keeps what the module saves for its backward pass in the host's memory."""

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        with save_on_cpu(pin_memory=True):
            return self._checkpoint_wrapped_module(*args, **kwargs)


class CheckpointWrapper(ActivationWrapper):
    """Runs the module again in the backward pass, instead of saving its activations."""

    def __init__(
        self,
        mod: Module,
        checkpoint_impl: CheckpointImpl = CheckpointImpl.NO_REENTRANT,
        checkpoint_fn: Callable[..., Any] | None = None,
        **checkpoint_fn_kwargs: Any,
    ) -> None:
        super().__init__(mod)
        self.checkpoint_impl = checkpoint_impl
        default = partial(checkpoint, use_reentrant=checkpoint_impl is CheckpointImpl.REENTRANT)
        self.checkpoint_fn = partial(checkpoint_fn or default, **checkpoint_fn_kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        module = self._checkpoint_wrapped_module
        if self.checkpoint_impl is not CheckpointImpl.REENTRANT or not kwargs:
            return self.checkpoint_fn(module, *args, **kwargs)
        count, names = len(args), list(kwargs)

        # A reentrant checkpoint gives gradients only to positional arguments.
        def call(*values: Any) -> Any:
            return module(*values[:count], **dict(zip(names, values[count:], strict=True)))

        return self.checkpoint_fn(call, *args, *kwargs.values())


def offload_wrapper(module: Module) -> Module:
    """The module in an `OffloadWrapper`."""
    return OffloadWrapper(module)


def checkpoint_wrapper(
    module: Module,
    checkpoint_impl: CheckpointImpl = CheckpointImpl.NO_REENTRANT,
    checkpoint_fn: Callable[..., Any] | None = None,
    **checkpoint_fn_kwargs: Any,
) -> Module:
    """The module in a `CheckpointWrapper`. The keywords go to the checkpoint function."""
    return CheckpointWrapper(module, checkpoint_impl, checkpoint_fn, **checkpoint_fn_kwargs)


def apply_activation_checkpointing(
    model: Module,
    checkpoint_wrapper_fn: Callable[[Module], Module] = checkpoint_wrapper,
    check_fn: Callable[[Module], bool] = lambda module: True,
    auto_wrap_policy: object = None,
) -> None:
    """Wrap each module below the model that `check_fn` accepts, the innermost first."""
    if auto_wrap_policy is not None:
        raise NotImplementedError("auto_wrap_policy is FSDP's, which gotensor lacks: use check_fn")
    for name, child in list(model.named_children()):
        apply_activation_checkpointing(child, checkpoint_wrapper_fn, check_fn)
        if check_fn(child):
            setattr(model, name, checkpoint_wrapper_fn(child))
