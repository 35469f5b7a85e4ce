"""Convolution layers."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn import init
from gotensor.nn.modules._lazy_conv import _LazyConv, _LazyConvTranspose
from gotensor.nn.modules._printing import changed_settings
from gotensor.nn.modules.module import Module
from gotensor.nn.modules.utils import _expand, _Size
from gotensor.nn.modules.utils import _pair as _pair  # Programs import these three from here.
from gotensor.nn.modules.utils import _single as _single
from gotensor.nn.modules.utils import _triple as _triple
from gotensor.nn.parameter import Parameter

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


class _ConvNd(Module):
    """A convolution's settings and parameters. Other people's layers subclass it."""

    weight: Tensor
    bias: Tensor | Any  # Or None, which programs that use it have ruled out.
    # For models pickled before the argument existed.
    padding_mode = "zeros"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: tuple[int, ...] | str,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = kernel_size
        self.stride = stride
        self.padding = padding
        self.dilation = dilation
        self.transposed = transposed
        self.output_padding = output_padding
        self.groups = groups
        self.padding_mode = padding_mode
        self._check_groups()
        self._check_padding()

        first, second = (
            (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        )
        shape = (first, second // groups, *self.kernel_size)
        weight = gotensor.empty(shape, device=device, dtype=dtype)
        self.weight = Parameter(weight)
        self.register_parameter("bias", Parameter(weight.new_empty(out_channels)) if bias else None)
        self.reset_parameters()

    def _check_groups(self) -> None:
        if self.groups < 1 or self.in_channels % self.groups or self.out_channels % self.groups:
            raise ValueError(
                f"{self._get_name()}: groups must be positive and divide both {self.in_channels} "
                f"input and {self.out_channels} output channels, got {self.groups}"
            )

    def _check_padding(self) -> None:
        name, mode = self._get_name(), self.padding_mode
        if isinstance(self.padding, str) and self.padding not in ("same", "valid"):
            raise ValueError(f"{name}: padding is sizes, 'same' or 'valid', got {self.padding!r}")
        if self.padding == "same" and set(self.stride) != {1}:
            raise ValueError(f"{name}: padding='same' needs a stride of 1, got {self.stride}")
        if mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"{name}: {mode!r} is not a padding_mode")

    def _margins(self) -> list[int]:
        """Returns the padding as F.pad takes it."""
        if self.padding == "same":
            totals = [d * (k - 1) for d, k in zip(self.dilation, self.kernel_size, strict=True)]
        elif isinstance(self.padding, str):
            totals = [0] * len(self.kernel_size)
        else:
            totals = [2 * side for side in _expand(self.padding, len(self.kernel_size))]
        return [side for total in reversed(totals) for side in (total // 2, total - total // 2)]

    # Subclasses read the same by PyTorch's name.
    _reversed_padding_repeated_twice = cached_property(_margins)

    def reset_parameters(self) -> None:
        """Draws weight and bias evenly from within 1 / sqrt(a filter's elements) of zero."""
        init._reset_affine(self.weight, self.bias)

    def extra_repr(self) -> str:
        usual = {"padding": _expand(0, len(self.padding)), "dilation": (1,) * len(self.dilation)}
        parts = [
            f"{self.in_channels}, {self.out_channels}",
            f"kernel_size={self.kernel_size}, stride={self.stride}",
            *changed_settings(
                self, {**usual, "output_padding": (0,) * len(self.kernel_size), "groups": 1}
            ),
        ]
        if self.bias is None:
            parts.append("bias=False")
        return ", ".join(parts + changed_settings(self, {"padding_mode": "zeros"}))


class _Conv(_ConvNd):
    """A convolution over as many dimensions as its subclass says."""

    _dimensions: ClassVar[int]
    _convolve: ClassVar[Callable[..., Tensor]]
    transposed = False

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
        count = self._dimensions
        super().__init__(
            in_channels,
            out_channels,
            _expand(kernel_size, count),
            _expand(stride, count),
            padding if isinstance(padding, str) else _expand(padding, count),
            _expand(dilation, count),
            type(self).transposed,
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
            input = F.pad(input, self._margins(), self.padding_mode)
            padding = _expand(0, self._dimensions)
        convolve = type(self)._convolve
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)


class Conv1d(_Conv):
    """Slides learnt filters over an input of shape ([batch,] channels, length)."""

    _dimensions = 1
    _convolve = F.conv1d


class Conv2d(_Conv):
    """Slides learnt filters over an input of shape ([batch,] channels, height, width)."""

    _dimensions = 2
    _convolve = F.conv2d


class Conv3d(_Conv):
    """Slides learnt filters over an input of shape ([batch,] channels, depth, height, width)."""

    _dimensions = 3
    _convolve = F.conv3d


class _ConvTransposeNd(_Conv):
    """The adjoint of a convolution. output_padding adds to the far side of each dimension."""

    transposed = True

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
        if padding_mode != "zeros" or isinstance(padding, str):
            raise ValueError(
                f"{type(self).__name__}: pads only with zeros and by sizes, "
                f"got {padding=} and {padding_mode=}"
            )
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding,
            dilation,
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )
        self.output_padding = _expand(output_padding, self._dimensions)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        """output_size picks among the sizes that the convolution would turn into the input's."""
        settings = (self.stride, self.padding, self.kernel_size, self._dimensions, self.dilation)
        extra = self._output_padding(input, output_size, *settings)
        return type(self)._convolve(
            input,
            self.weight,
            self.bias,
            self.stride,
            self.padding,
            extra,
            self.groups,
            self.dilation,
        )

    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[Any],
        kernel_size: Sequence[int],
        num_spatial_dims: int | Sequence[int] | None = None,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """Returns the output padding that gives output_size. Subclasses call it."""
        if output_size is None:
            return self.output_padding
        name, count = self._get_name(), len(kernel_size)
        if len(output_size) not in (count, input.dim()):
            raise ValueError(f"{name}: expected {count} or {input.dim()} sizes, got {output_size}")
        if isinstance(num_spatial_dims, Sequence):  # Older programs pass dilation here.
            dilation = num_spatial_dims
        extra = []
        for d in range(-count, 0):
            reach = (dilation[d] if dilation else 1) * (kernel_size[d] - 1)
            least = (input.size(d) - 1) * stride[d] + reach + 1 - 2 * padding[d]
            if not least <= output_size[d] < least + stride[d]:
                raise ValueError(
                    f"{name}: dimension {d} of the output can have {least} to "
                    f"{least + stride[d] - 1} elements, not {output_size[d]}"
                )
            extra.append(output_size[d] - least)
        return extra


class ConvTranspose1d(_ConvTransposeNd):
    """Spreads ([batch,] channels, length) out through learnt filters."""

    _dimensions = 1
    _convolve = F.conv_transpose1d


class ConvTranspose2d(_ConvTransposeNd):
    """Spreads ([batch,] channels, height, width) out through learnt filters."""

    _dimensions = 2
    _convolve = F.conv_transpose2d


class ConvTranspose3d(_ConvTransposeNd):
    """Spreads ([batch,] channels, depth, height, width) out through learnt filters."""

    _dimensions = 3
    _convolve = F.conv_transpose3d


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
