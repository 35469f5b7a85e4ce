"""Convolution layers."""

from collections.abc import Callable
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn import init
from gotensor.nn.modules.module import Module, _changed_settings
from gotensor.nn.modules.utils import _expand, _Size
from gotensor.nn.parameter import Parameter

__all__ = ["Conv1d", "Conv2d", "Conv3d"]


class _ConvNd(Module):
    """A convolution over any number of dimensions."""

    _dimensions: ClassVar[int]
    _convolve: ClassVar[Callable[..., Tensor]]

    bias: Parameter
    # For models pickled before the argument existed.
    padding_mode = "zeros"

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
        super().__init__()
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = _expand(kernel_size, self._dimensions)
        self.stride = _expand(stride, self._dimensions)
        self.padding = padding if isinstance(padding, str) else _expand(padding, self._dimensions)
        self.dilation = _expand(dilation, self._dimensions)
        self.transposed = False
        self.output_padding = _expand(0, self._dimensions)
        self.groups = groups
        self.padding_mode = padding_mode
        self._check_groups()
        self._check_padding()

        shape = (out_channels, in_channels // groups, *self.kernel_size)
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
        if mode in ("reflect", "replicate", "circular"):
            raise NotImplementedError(f"{name}: only padding_mode='zeros' works, got {mode!r}")
        if mode != "zeros":
            raise ValueError(f"{name}: {mode!r} is not a padding_mode")

    def reset_parameters(self) -> None:
        """Draws weight and bias evenly from within 1 / sqrt(a filter's elements) of zero."""
        init._reset_affine(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Convolves with this layer's settings. Subclasses that alter the weight call it."""
        if self.padding_mode != "zeros":
            self._check_padding()
        convolve = type(self)._convolve
        return convolve(input, weight, bias, self.stride, self.padding, self.dilation, self.groups)

    def extra_repr(self) -> str:
        usual = {"padding": _expand(0, len(self.padding)), "dilation": (1,) * len(self.dilation)}
        parts = [
            f"{self.in_channels}, {self.out_channels}",
            f"kernel_size={self.kernel_size}, stride={self.stride}",
            *_changed_settings(self, {**usual, "groups": 1}),
        ]
        if self.bias is None:
            parts.append("bias=False")
        return ", ".join(parts)


class Conv1d(_ConvNd):
    """Slides learnt filters over an input of shape ([batch,] channels, length)."""

    _dimensions = 1
    _convolve = F.conv1d


class Conv2d(_ConvNd):
    """Slides learnt filters over an input of shape ([batch,] channels, height, width)."""

    _dimensions = 2
    _convolve = F.conv2d


class Conv3d(_ConvNd):
    """Slides learnt filters over an input of shape ([batch,] channels, depth, height, width)."""

    _dimensions = 3
    _convolve = F.conv3d
