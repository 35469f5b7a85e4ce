"""Convolution layers."""

from collections.abc import Sequence
from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.nn import functional as F

# Programs import from here the names that are repeated after `as`.
from gotensor.nn.modules._conv_base import _ConvNd as _ConvNd
from gotensor.nn.modules._conv_base import _ConvTransposeMixin as _ConvTransposeMixin
from gotensor.nn.modules._conv_base import _ConvTransposeNd as _ConvTransposeNd
from gotensor.nn.modules._lazy_conv import _LazyConv, _LazyConvTranspose
from gotensor.nn.modules.utils import _expand, _Size
from gotensor.nn.modules.utils import _pair as _pair
from gotensor.nn.modules.utils import _single as _single
from gotensor.nn.modules.utils import _triple as _triple

__all__ = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "LazyConv1d",
    "LazyConv2d",
    "LazyConv3d",
    "LazyConvTranspose1d",
    "LazyConvTranspose2d",
    "LazyConvTranspose3d",
]


class _Conv(_ConvNd):
    """A convolution over as many dimensions as its subclass says."""

    _dimensions_: ClassVar[int]
    _function_: ClassVar[str]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Size,
        stride: _Size = 1,
        padding: _Size | str = 0,
        dilation: _Size = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        count = self._dimensions_
        super().__init__(
            in_channels,
            out_channels,
            _expand(kernel_size, count),
            _expand(stride, count),
            padding if isinstance(padding, str) else _expand(padding, count),
            _expand(dilation, count),
            False,
            _expand(0, count),
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Convolves with this layer's settings. Subclasses that alter the weight call it."""
        padding = self.padding
        if self.padding_mode != "zeros":
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = _expand(0, self._dimensions_)
        convolve = getattr(F, self._function_)
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)


class Conv1d(_Conv):
    """Slides learnt filters over an input of shape ([batch,] channels, length)."""

    _dimensions_ = 1
    _function_ = "conv1d"


class Conv2d(_Conv):
    """Slides learnt filters over an input of shape ([batch,] channels, height, width)."""

    _dimensions_ = 2
    _function_ = "conv2d"


class Conv3d(_Conv):
    """Slides learnt filters over an input of shape ([batch,] channels, depth, height, width)."""

    _dimensions_ = 3
    _function_ = "conv3d"


class _ConvTranspose(_ConvTransposeNd):
    """The adjoint of a convolution. output_padding adds to the far side of each dimension."""

    _dimensions_: ClassVar[int]
    _function_: ClassVar[str]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Size,
        stride: _Size = 1,
        padding: _Size = 0,
        output_padding: _Size = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _Size = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        count = self._dimensions_
        super().__init__(
            in_channels,
            out_channels,
            _expand(kernel_size, count),
            _expand(stride, count),
            padding if isinstance(padding, str) else _expand(padding, count),
            _expand(dilation, count),
            True,
            _expand(output_padding, count),
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        """output_size picks among the sizes that the convolution would turn into the input's."""
        settings = (self.stride, self.padding, self.kernel_size, self._dimensions_, self.dilation)
        extra = self._output_padding(input, output_size, *settings)
        return getattr(F, self._function_)(
            input,
            self.weight,
            self.bias,
            self.stride,
            self.padding,
            extra,
            self.groups,
            self.dilation,
        )


class ConvTranspose1d(_ConvTranspose):
    """Spreads ([batch,] channels, length) out through learnt filters."""

    _dimensions_ = 1
    _function_ = "conv_transpose1d"


class ConvTranspose2d(_ConvTranspose):
    """Spreads ([batch,] channels, height, width) out through learnt filters."""

    _dimensions_ = 2
    _function_ = "conv_transpose2d"


class ConvTranspose3d(_ConvTranspose):
    """Spreads ([batch,] channels, depth, height, width) out through learnt filters."""

    _dimensions_ = 3
    _function_ = "conv_transpose3d"


class LazyConv1d(_LazyConv, Conv1d):
    """Conv1d without in_channels."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """Conv2d without in_channels."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConv, Conv3d):
    """Conv3d without in_channels."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvTranspose, ConvTranspose1d):
    """ConvTranspose1d without in_channels."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvTranspose, ConvTranspose2d):
    """ConvTranspose2d without in_channels."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvTranspose, ConvTranspose3d):
    """ConvTranspose3d without in_channels."""

    cls_to_become = ConvTranspose3d
