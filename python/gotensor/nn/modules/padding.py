"""Layers that pad the last dimensions.

padding is one amount for every side, or the amounts before and after each dimension, last first.
"""

from typing import ClassVar

from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules._printing import settings
from gotensor.nn.modules.module import Module
from gotensor.nn.modules.utils import _expand, _Size

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]


class _PadNd(Module):
    """Padding that is taken from the input."""

    _dimensions_: ClassVar[int]
    _mode_: ClassVar[str]

    def __init__(self, padding: _Size) -> None:
        super().__init__()
        self.padding = _expand(padding, 2 * self._dimensions_)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode_)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPadNd(_PadNd):
    """Padding with one value."""

    def __init__(self, padding: _Size, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return settings(self, "padding", "value")


class ReflectionPad1d(_PadNd):
    """Pads the last dimension with the mirror image of the input."""

    _dimensions_ = 1
    _mode_ = "reflect"


class ReflectionPad2d(_PadNd):
    """Pads the last two dimensions with the mirror image of the input."""

    _dimensions_ = 2
    _mode_ = "reflect"


class ReflectionPad3d(_PadNd):
    """Pads the last three dimensions with the mirror image of the input."""

    _dimensions_ = 3
    _mode_ = "reflect"


class ReplicationPad1d(_PadNd):
    """Pads the last dimension by repeating the edges."""

    _dimensions_ = 1
    _mode_ = "replicate"


class ReplicationPad2d(_PadNd):
    """Pads the last two dimensions by repeating the edges."""

    _dimensions_ = 2
    _mode_ = "replicate"


class ReplicationPad3d(_PadNd):
    """Pads the last three dimensions by repeating the edges."""

    _dimensions_ = 3
    _mode_ = "replicate"


class CircularPad1d(_PadNd):
    """Pads the last dimension by wrapping around."""

    _dimensions_ = 1
    _mode_ = "circular"


class CircularPad2d(_PadNd):
    """Pads the last two dimensions by wrapping around."""

    _dimensions_ = 2
    _mode_ = "circular"


class CircularPad3d(_PadNd):
    """Pads the last three dimensions by wrapping around."""

    _dimensions_ = 3
    _mode_ = "circular"


class ConstantPad1d(_ConstantPadNd):
    """Pads the last dimension with value."""

    _dimensions_ = 1


class ConstantPad2d(_ConstantPadNd):
    """Pads the last two dimensions with value."""

    _dimensions_ = 2


class ConstantPad3d(_ConstantPadNd):
    """Pads the last three dimensions with value."""

    _dimensions_ = 3


class _ZeroPadNd(_ConstantPadNd):
    """Padding with zeros."""

    def __init__(self, padding: _Size) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    """Pads the last dimension with zeros."""


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    """Pads the last two dimensions with zeros."""


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    """Pads the last three dimensions with zeros."""
