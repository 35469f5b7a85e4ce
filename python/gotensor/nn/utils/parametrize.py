"""Tensors of a module that other modules compute, each time that they are read."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import gotensor
from gotensor._C import Tensor
from gotensor.nn.modules.container import ModuleDict, ModuleList
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "type_before_parametrizations",
]

_M = TypeVar("_M", bound=Module)

# One entry for each open `cached` block. The outermost holds the values.
_caches: list[dict["ParametrizationList", Tensor]] = []


@contextmanager
def cached() -> Iterator[None]:
    """Computes each parametrized tensor at most once within a block."""
    _caches.append({})
    try:
        yield
    finally:
        _caches.pop()


class ParametrizationList(ModuleList):
    """The chain of modules that computes one tensor, from original or original0, original1, ..."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        super().__init__(modules)
        self.unsafe = unsafe
        before = original.detach()
        source = self.__invert(original, required=False)
        self.is_tensor = isinstance(source, Tensor)
        self.ntensors = 1 if self.is_tensor else len(source)
        learnt = isinstance(original, Parameter)
        if self.is_tensor:
            # The tensor stays the object that an optimizer may hold.
            _overwrite(original, source)
            parts = [original]
        else:
            parts = [Parameter(part, original.requires_grad) if learnt else part for part in source]
        for name, part in zip(self.__names(), parts, strict=True):
            _register(self, name, part)
        if not unsafe:
            _check_alike(before, self())

    def __names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{n}" for n in range(self.ntensors)]

    @gotensor.no_grad()
    def __invert(self, value: Any, required: bool) -> Any:
        for step in reversed(list(self)):
            if hasattr(step, "right_inverse"):
                try:
                    value = step.right_inverse(value)
                except NotImplementedError:
                    if required:
                        raise
            elif required:
                raise RuntimeError(f"{step._get_name()} has no right_inverse to assign through")
        return value

    def right_inverse(self, value: Tensor) -> None:
        """Sets the originals to what gives value."""
        source = self.__invert(value, required=True)
        for name, part in zip(self.__names(), [source] if self.is_tensor else source, strict=True):
            _overwrite(getattr(self, name), part)

    def forward(self) -> Tensor:
        values = [getattr(self, name) for name in self.__names()]
        for step in self:
            values = [step(*values)]
        return values[0]


def _overwrite(tensor: Tensor, value: Tensor) -> None:
    if value.dtype != tensor.dtype:
        raise ValueError(f"a parametrization turns {tensor.dtype} into {value.dtype}")
    tensor.data = value


def _register(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _check_alike(before: Tensor, after: Tensor) -> None:
    if not isinstance(after, Tensor) or (after.shape, after.dtype) != (before.shape, before.dtype):
        raise ValueError(
            f"a parametrization must give a tensor of {before.shape} and {before.dtype}, "
            f"unless it is registered with unsafe=True"
        )


def _computed(name: str) -> property:
    def read(module: Module) -> Tensor:
        chain = module.parametrizations[name]
        if not _caches:
            return chain()
        if chain not in _caches[0]:
            _caches[0][chain] = chain()
        return _caches[0][chain]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def _deepcopy(module: Module, memo: dict[int, Any]) -> Module:
    twin = memo[id(module)] = object.__new__(type(module))
    vars(twin).update(copy.deepcopy(vars(module), memo))
    return twin


def _refuse_pickling(module: Module, protocol: int) -> None:
    raise RuntimeError("a parametrized module can't be pickled: save its state_dict()")


def _change_class(module: Module, base: type) -> None:
    """Gives the module a new class with its properties. Its copies keep the one that they have."""
    members: dict[str, Any] = {name: _computed(name) for name in module.parametrizations}
    members["__deepcopy__"] = getattr(base, "__deepcopy__", _deepcopy)
    members["__reduce_ex__"] = _refuse_pickling
    module.__class__ = type(f"Parametrized{base.__name__}", (base,), members)


def register_parametrization(
    module: _M, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> _M:
    """Makes a parameter or buffer read as parametrization(what it was).

    The parametrization's right_inverse, if it has one, sets the start and serves assignments.
    Unless unsafe, the result must keep the tensor's shape and dtype.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            before = getattr(module, tensor_name)
            _check_alike(before, parametrization(before))
        module.parametrizations[tensor_name].append(parametrization)
        return module
    original = (module._parameters | module._buffers).get(tensor_name)
    if original is None:
        raise ValueError(f"{module._get_name()} has no parameter or buffer {tensor_name!r}")
    chain = ParametrizationList([parametrization], original, unsafe)
    base = type_before_parametrizations(module)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[tensor_name] = chain
    _change_class(module, base)
    return module


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether that tensor, or by default any, has a parametrization."""
    chains = module._modules.get("parametrizations")
    if not isinstance(chains, ModuleDict):
        return False
    return len(chains) > 0 if tensor_name is None else tensor_name in chains


def remove_parametrizations(module: _M, tensor_name: str, leave_parametrized: bool = True) -> _M:
    """Makes the tensor a plain one again, with its computed value or else with its original."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{module._get_name()}.{tensor_name} has no parametrization")
    chain = module.parametrizations[tensor_name]
    if chain.is_tensor:
        tensor = chain.original
        if leave_parametrized:
            tensor.data = getattr(module, tensor_name)
    elif leave_parametrized:
        tensor = getattr(module, tensor_name).detach()
        if isinstance(chain.original0, Parameter):
            tensor = Parameter(tensor, chain.original0.requires_grad)
    else:
        raise ValueError(f"{tensor_name} has several originals: use leave_parametrized=True")
    module.__class__ = base = type_before_parametrizations(module)
    del module.parametrizations[tensor_name]
    if is_parametrized(module):
        _change_class(module, base)
    else:
        del module.parametrizations
    _register(module, tensor_name, tensor)
    return module


def type_before_parametrizations(module: Module) -> Any:
    """Returns the class that the module was made with."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)
