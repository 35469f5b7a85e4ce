"""The base class of every layer and model."""

import operator
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, Self

import gotensor
from gotensor._C import Tensor
from gotensor._errors import coded
from gotensor._tracing.deferred import call_deferring
from gotensor.nn._gradients import clear_gradients
from gotensor.nn.modules import _hooks, _state
from gotensor.nn.modules._conversion import _conversion, _converted, _floats_to
from gotensor.nn.modules._global_hooks import (
    register_module_backward_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
)
from gotensor.nn.modules._hooks import ACTIVE, Hook
from gotensor.nn.modules._printing import outline
from gotensor.nn.modules._state import _IncompatibleKeys
from gotensor.nn.modules._tree import Tree
from gotensor.nn.parameter import is_lazy
from gotensor.utils.hooks import RemovableHandle

__all__ = [
    "Module",
    "register_module_backward_hook",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
]


def _missing_forward(self: "Module", *args: Any, **kwargs: Any) -> Any:
    raise NotImplementedError(f"{type(self).__name__} has no forward method")


# Libraries import this name.
_EXTRA_STATE_KEY_SUFFIX = _state.EXTRA_STATE


class Module(Tree):
    """A computation with state. Subclasses define forward, and callers call the module.

    A Parameter or Module that is set as an attribute becomes a member: it is listed, converted,
    saved and loaded with this module.
    """

    training: bool
    _forward_pre_hooks: OrderedDict[int, Hook]
    _forward_pre_hooks_with_kwargs: dict[int, bool]
    _forward_hooks: OrderedDict[int, Hook]
    _forward_hooks_with_kwargs: dict[int, bool]
    _forward_hooks_always_called: dict[int, bool]
    _backward_pre_hooks: OrderedDict[int, Hook]
    _backward_hooks: OrderedDict[int, Hook]
    _is_full_backward_hook: bool | None
    _state_dict_pre_hooks: OrderedDict[int, Hook]
    _state_dict_hooks: OrderedDict[int, Hook]
    _load_state_dict_pre_hooks: OrderedDict[int, Hook]
    _load_state_dict_post_hooks: OrderedDict[int, Hook]

    # Saved with the state dict, so that _load_from_state_dict can tell older layouts.
    _version: int = 1
    # Whether __init__ goes on to the base classes after Module.
    call_super_init: bool = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.__dict__.update(_blank_attributes())
        if self.call_super_init:
            super().__init__(*args, **kwargs)
        elif args or kwargs:
            raise TypeError(f"Module.__init__ takes no arguments, got {[*args, *kwargs]}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A module pickled by an older release lacks the newer tables.
        self.__dict__.update(_blank_attributes() | state)

    # Declared as an attribute so that type checkers let each subclass choose its arguments.
    forward: Callable[..., Any] = _missing_forward

    # Set by compile().
    _fuses_ = False

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._fuses_:
            return call_deferring(_hooks.call_with_hooks, (self, args, kwargs), {})
        if (
            self._forward_hooks
            or self._forward_pre_hooks
            or self._backward_hooks
            or self._backward_pre_hooks
            or ACTIVE
        ):
            return _hooks.call_with_hooks(self, args, kwargs)
        return self.forward(*args, **kwargs)

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Calls hook(module, args) before forward. A result other than None replaces args.

        With with_kwargs it is hook(module, args, kwargs), whose result is the pair of both.
        """
        options = [self._forward_pre_hooks_with_kwargs] if with_kwargs else []
        return _hooks.register(self._forward_pre_hooks, hook, prepend, options)

    def register_forward_hook(
        self,
        hook: Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """Calls hook(module, args, output) after forward. A result other than None replaces output.

        With with_kwargs it is hook(module, args, kwargs, output). With always_call it also runs
        when forward raises.
        """
        options = [self._forward_hooks_with_kwargs] if with_kwargs else []
        if always_call:
            options.append(self._forward_hooks_always_called)
        return _hooks.register(self._forward_hooks, hook, prepend, options)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Calls hook(module, grad_output) as backward gets here. A result replaces it."""
        return _hooks.register(self._backward_pre_hooks, hook, prepend, [])

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Calls hook(module, grad_input, grad_output) as backward leaves the module.

        grad_input is for the positional arguments, and a result other than None replaces it.
        """
        return _hooks.register_backward(self, hook, prepend, full=True)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """The older kind of hook, whose gradients are those of forward's last operator."""
        return _hooks.register_backward(self, hook, prepend=False, full=False)

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Calls hook(module, prefix, keep_vars) before the module is saved."""
        return _hooks.register(self._state_dict_pre_hooks, hook, False, [])

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Calls hook(module, state_dict, prefix, local_metadata), to edit what was saved."""
        return _hooks.register(self._state_dict_hooks, hook, False, [])

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Calls hook with the module and the arguments of _load_from_state_dict, before that."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Calls hook(module, incompatible_keys) after loading. It may edit those two lists."""
        return _hooks.register(self._load_state_dict_post_hooks, hook, False, [])

    # Private by name, but other people's modules call these two.
    _register_state_dict_hook = register_state_dict_post_hook

    def _register_load_state_dict_pre_hook(
        self, hook: Hook, with_module: bool = False
    ) -> RemovableHandle:
        hook = _hooks._WrappedHook(hook, with_module)
        return _hooks.register(self._load_state_dict_pre_hooks, hook, False, [])

    def apply(self, fn: Callable[["Module"], object]) -> Self:
        """Calls fn on every module below this one and then on this one."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Sets training, which layers such as Dropout read, here and in all modules below."""
        if not isinstance(mode, bool):
            raise coded(
                "bad-module-argument", ValueError(f"train: expected True or False, got {mode!r}")
            )
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """The same as train(False)."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Sets whether the parameters get gradients."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the parameters' gradients, or fills them with zeros."""
        clear_gradients(self.parameters(), set_to_none)

    def state_dict(
        self,
        destination: dict[str, Any] | None = None,
        prefix: str = "",
        keep_vars: bool = False,
    ) -> dict[str, Any]:
        """Returns the parameters and persistent buffers by path.

        They share the module's memory, and are detached unless keep_vars.
        """
        if destination is None:
            destination = _state.new_state_dict()
        metadata = {"version": self._version}
        if hasattr(destination, "_metadata"):
            destination._metadata[prefix[:-1]] = metadata
        for hook in list(self._state_dict_pre_hooks.values()):
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                inner = f"{prefix}{name}."
                child.state_dict(destination=destination, prefix=inner, keep_vars=keep_vars)
        for hook in list(self._state_dict_hooks.values()):
            if (replacement := hook(self, destination, prefix, metadata)) is not None:
                destination = replacement
        return destination

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copies a state dict's values into the module, and returns the keys that had no partner.

        With strict, any such key is an error. With assign, the module takes the dictionary's own
        tensors, and so their dtypes and devices.
        """
        return _state.load(self, state_dict, strict, assign)

    def get_extra_state(self) -> Any:
        """Override this to put one more object in the state dict."""
        raise RuntimeError(f"{type(self).__name__} doesn't define get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        """Override this to receive what get_extra_state returned."""
        raise RuntimeError(f"{type(self).__name__} doesn't define set_extra_state")

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        """Saves this module without its children. Subclasses may override it."""
        for name, tensor in _state.own_tensors(self).items():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if type(self).get_extra_state is not Module.get_extra_state:
            destination[prefix + _state.EXTRA_STATE] = self.get_extra_state()

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Loads this module without its children. Subclasses may override it."""
        names = list(_state.own_tensors(self))
        if type(self).set_extra_state is not Module.set_extra_state:
            names.append(_state.EXTRA_STATE)
        assign = local_metadata.get(_state.ASSIGN, False)
        for name in names:
            key = prefix + name
            if key not in state_dict:
                if strict:
                    missing_keys.append(key)
            elif name == _state.EXTRA_STATE:
                self.set_extra_state(state_dict[key])
            elif problem := _state.load_tensor(self, name, state_dict[key], assign):
                error_msgs.append(f"{key}: {problem}")
        if strict:
            unexpected_keys += _state.stray_keys(self, state_dict, prefix, set(names))

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Converts every tensor with fn. Parameters stay the objects that optimizers hold.

        Only a move to or from the meta device makes new ones, as in PyTorch.
        """
        if recurse:
            for child in self.children():
                child._apply(fn)
        with gotensor.no_grad():
            for name, parameter in self._parameters.items():
                if parameter is not None:
                    self._parameters[name] = _converted(parameter, fn)
        for name, buffer in self._buffers.items():
            if buffer is not None and is_lazy(buffer):
                self._buffers[name] = _converted(buffer, fn)
            elif buffer is not None:
                self._buffers[name] = fn(buffer)
        return self

    def to(self, *args: Any, memory_format: Any = None, **kwargs: Any) -> Self:
        """Converts the module in place, with the arguments of Tensor.to other than copy.

        The dtype applies to floating-point and complex tensors only, and memory_format to those of
        4 or 5 dimensions.
        """
        device, dtype, non_blocking = _conversion(*args, **kwargs)
        if dtype is not None and not (dtype.is_floating_point or dtype.is_complex):
            raise TypeError(f"Module.to: expected a floating-point or complex dtype, got {dtype}")

        def convert(tensor: Tensor) -> Tensor:
            new_dtype = dtype if tensor.is_floating_point() or tensor.is_complex() else None
            tensor = tensor.to(device=device, dtype=new_dtype, non_blocking=non_blocking)
            if memory_format is not None and tensor.dim() in (4, 5):
                return tensor.to(memory_format=memory_format)
            return tensor

        return self._apply(convert)

    def cuda(self, device: Any = None) -> Self:
        """Moves the module to a GPU, by default the current one."""
        return self._apply(lambda tensor: tensor.cuda(device))

    def cpu(self) -> Self:
        """Moves the module to the CPU."""
        return self._apply(Tensor.cpu)

    def type(self, dst_type: Any) -> Self:
        """Converts every tensor, integer ones too, to a tensor type or dtype."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def half(self) -> Self:
        """Converts the floating-point tensors to float16."""
        return self._apply(_floats_to(gotensor.float16))

    def bfloat16(self) -> Self:
        """Converts the floating-point tensors to bfloat16."""
        return self._apply(_floats_to(gotensor.bfloat16))

    def float(self) -> Self:
        """Converts the floating-point tensors to float32."""
        return self._apply(_floats_to(gotensor.float32))

    def double(self) -> Self:
        """Converts the floating-point tensors to float64."""
        return self._apply(_floats_to(gotensor.float64))

    def to_empty(self, *, device: Any, recurse: bool = True) -> Self:
        """Gives every tensor new, unfilled memory on a device."""
        return self._apply(lambda tensor: gotensor.empty_like(tensor, device=device), recurse)

    def share_memory(self) -> Self:
        """Moves every tensor to memory that other processes can map."""
        return self._apply(operator.methodcaller("share_memory_"))

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Makes calls of the module itself do what those of gotensor.compile's result would."""
        self._fuses_ = gotensor.compile(self, *args, **kwargs) is not self

    def extra_repr(self) -> str:
        """Override this to show the module's settings when it prints."""
        return ""

    def __repr__(self) -> str:
        children = ((name, repr(child)) for name, child in self._modules.items())
        return outline(self, self.extra_repr(), children)

    def _get_name(self) -> str:
        return type(self).__name__


def _blank_attributes() -> dict[str, Any]:
    return {
        "training": True,
        "_parameters": {},
        "_buffers": {},
        "_modules": {},
        "_non_persistent_buffers_set": set(),
        "_is_full_backward_hook": None,
        **{table: OrderedDict() for table in _hooks.TABLES},
    }


def _addindent(text: str, spaces: int) -> str:
    """Indents all lines but the first. Other people's __repr__ methods import it."""
    return text.replace("\n", "\n" + " " * spaces)
