"""Neural networks: Module, Parameter, the layers and the losses."""

from types import ModuleType
from typing import TYPE_CHECKING

from gotensor._loading import lazy as _lazy
from gotensor.nn import functional as functional
from gotensor.nn import init as init
from gotensor.nn import modules as modules
from gotensor.nn import parallel as parallel
from gotensor.nn import parameter as parameter
from gotensor.nn import utils as utils
from gotensor.nn.functional._likelihood import (
    LinearCrossEntropyOptions as LinearCrossEntropyOptions,
)
from gotensor.nn.modules import *  # noqa: F403
from gotensor.nn.parallel import DataParallel as DataParallel
from gotensor.nn.parameter import Buffer as Buffer
from gotensor.nn.parameter import Parameter as Parameter
from gotensor.nn.parameter import UninitializedBuffer as UninitializedBuffer
from gotensor.nn.parameter import UninitializedParameter as UninitializedParameter

if not TYPE_CHECKING:  # A type checker follows the imports, and can't work this out.
    __all__ = sorted(
        name for name in globals() if name[0] != "_" and name not in ("ModuleType", "TYPE_CHECKING")
    )


def __getattr__(name: str) -> ModuleType:
    return _lazy.attribute(__name__, name)
