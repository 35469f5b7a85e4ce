"""Neural networks: Module, Parameter, the layers and the losses."""

from types import ModuleType
from typing import TYPE_CHECKING

from gotensor import _lazy
from gotensor.nn import functional, init, modules, parallel, parameter, utils
from gotensor.nn.functional._likelihood import LinearCrossEntropyOptions
from gotensor.nn.modules import *  # noqa: F403
from gotensor.nn.parallel import DataParallel
from gotensor.nn.parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

__all__ = [
    "Buffer",
    "DataParallel",
    "LinearCrossEntropyOptions",
    "Parameter",
    "UninitializedBuffer",
    "UninitializedParameter",
    "functional",
    "init",
    "modules",
    "parallel",
    "parameter",
    "utils",
]
if not TYPE_CHECKING:
    __all__ += modules.__all__


def __getattr__(name: str) -> ModuleType:
    return _lazy.submodule(__name__, name)
