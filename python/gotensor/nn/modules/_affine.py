"""The learnt scale and shift that follow a normalisation."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn import init
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter


def add_affine(
    module: Module, shape: tuple[int, ...], weight: bool, bias: bool, device: Any, dtype: Any
) -> None:
    """Registers weight and bias: unfilled where they are wanted, and else as None."""
    for name, wanted in (("weight", weight), ("bias", bias)):
        parameter = Parameter(gotensor.empty(shape, device=device, dtype=dtype)) if wanted else None
        module.register_parameter(name, parameter)


def reset_affine(weight: Tensor | None, bias: Tensor | None) -> None:
    """Makes the scale and the shift change nothing."""
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)
