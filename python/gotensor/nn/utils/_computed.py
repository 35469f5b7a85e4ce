"""Weights that a pre-hook computes from other members of their module."""

from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter


class ComputedWeight:
    """A forward pre-hook that sets the attribute called name."""

    name: str
    # What the names of the members that it reads add to name.
    _suffixes_: ClassVar[tuple[str, ...]]

    def compute_weight(self, module: Module) -> Tensor:
        """Returns the weight, as the module's members now give it."""
        raise NotImplementedError

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    def _sources_(self, module: Module) -> list[Tensor]:
        return [getattr(module, self.name + suffix) for suffix in self._suffixes_]

    def _original_(self, module: Module) -> Parameter:
        """Returns the parameter to be replaced."""
        getattr(module, self.name)
        parameter = module._parameters.get(self.name)
        if parameter is None:
            raise RuntimeError(
                f"{module._get_name()}.{self.name} isn't a parameter: is it normalised already?"
            )
        return parameter

    def _attach_(self, module: Module) -> None:
        """Takes the parameter's place."""
        delattr(module, self.name)
        module.register_forward_pre_hook(self)

    def remove(self, module: Module) -> None:
        """Removes the hook's members, and leaves the weight as a parameter. The hook stays."""
        weight = self.compute_weight(module).detach()
        for suffix in ("", *self._suffixes_):
            delattr(module, self.name + suffix)
        module.register_parameter(self.name, Parameter(weight))

    @classmethod
    def _detach_(cls, module: Module, name: str) -> None:
        """Removes the hook and its members, and leaves the weight as a parameter."""
        for key, hook in module._forward_pre_hooks.items():
            if isinstance(hook, cls) and hook.name == name:
                hook.remove(module)
                del module._forward_pre_hooks[key]
                return
        raise ValueError(f"{module._get_name()}.{name} has no {cls.__name__}")
