"""The base of layers that take their number of inputs from their first call or a state dict."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn.parameter import UninitializedBuffer, UninitializedParameter, is_lazy

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin:
    """Goes before Module among a class's bases, and calls initialize_parameters once.

    After that call the module's class is cls_to_become, unless that is None.
    """

    cls_to_become: type | None = None

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._initialize_hook = self.register_forward_pre_hook(_first_call, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Override this to materialize the tensors, given the arguments of the first call."""
        raise NotImplementedError(f"{type(self).__name__} has no initialize_parameters method")

    def has_uninitialized_params(self: Any) -> bool:
        """Whether one of the module's own tensors still has no shape."""
        return any(map(is_lazy, [*self._parameters.values(), *self._buffers.values()]))


def _first_call(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    module.initialize_parameters(*args, **kwargs)
    if module.has_uninitialized_params():
        raise RuntimeError(f"{module._get_name()}.initialize_parameters left a tensor shapeless")
    vars(module).pop("_initialize_hook").remove()
    module.__class__ = module.cls_to_become or type(module)


class _LazyLayer(LazyModuleMixin):
    """A standard layer, which is given the usual arguments without the first."""

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        # Without inputs the layer has nothing to draw yet, and must leave the generator alone.
        vars(self)["_building_"] = True
        super().__init__(0, *args, **kwargs)
        del vars(self)["_building_"]
        for name, tensor in self.named_parameters():
            setattr(self, name, UninitializedParameter(True, tensor.device, tensor.dtype))
        for name, tensor in self.named_buffers():
            if tensor.dim():
                setattr(self, name, UninitializedBuffer(False, tensor.device, tensor.dtype))

    def reset_parameters(self: Any) -> None:
        """Draws the parameters, if they have shapes."""
        if "_building_" not in vars(self) and not self.has_uninitialized_params():
            super().reset_parameters()  # type: ignore[misc]

    def initialize_parameters(self: Any, input: Tensor, *args: Any, **kwargs: Any) -> None:
        """Gives the tensors the shapes that input calls for, unless they were loaded."""
        shapes = self._take_size_(input)
        if self.has_uninitialized_params():
            for name, tensor in [*self.named_parameters(), *self.named_buffers()]:
                if is_lazy(tensor):
                    tensor.materialize(shapes[name != "weight"])
            with gotensor.no_grad():
                self.reset_parameters()

    def _take_size_(self, input: Tensor) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Notes the number of inputs. Returns the shapes of the weight and of the other tensors."""
        raise NotImplementedError
