"""The layers, at the paths that pickled PyTorch models name."""

# ruff: noqa: F403

from typing import TYPE_CHECKING

from gotensor.nn.modules._sync_batchnorm import *
from gotensor.nn.modules.activation import *
from gotensor.nn.modules.adaptive import *
from gotensor.nn.modules.batchnorm import *
from gotensor.nn.modules.channelshuffle import *
from gotensor.nn.modules.container import *
from gotensor.nn.modules.conv import *
from gotensor.nn.modules.distance import *
from gotensor.nn.modules.dropout import *
from gotensor.nn.modules.flatten import *
from gotensor.nn.modules.fold import *
from gotensor.nn.modules.instancenorm import *
from gotensor.nn.modules.linear import *
from gotensor.nn.modules.loss import *
from gotensor.nn.modules.module import Module as Module
from gotensor.nn.modules.normalization import *
from gotensor.nn.modules.padding import *
from gotensor.nn.modules.pixelshuffle import *
from gotensor.nn.modules.pooling import *
from gotensor.nn.modules.rnn import *
from gotensor.nn.modules.sparse import *
from gotensor.nn.modules.transformer import *
from gotensor.nn.modules.upsampling import *

if not TYPE_CHECKING:  # A type checker follows the imports, and can't work this out.
    __all__ = sorted(name for name, value in globals().items() if isinstance(value, type))
