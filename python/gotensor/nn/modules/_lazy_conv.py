"""What the lazy convolutions add to the others."""

from typing import Any

from gotensor._C import Tensor
from gotensor.nn.modules.lazy import _LazyLayer
from gotensor.nn.modules.utils import _Size


class _LazyConvNd(_LazyLayer):
    def _take_size_(self: Any, input: Tensor) -> Any:
        name, count, groups = self._get_name(), self._dimensions_, self.groups
        if input.dim() - count not in (1, 2):
            raise RuntimeError(f"{name}: expected {count} spatial dimensions, got {input.shape}")
        if (channels := input.size(-count - 1)) % groups:
            raise ValueError(f"{name}: {groups} groups don't divide {channels} input channels")
        self.in_channels = channels
        first, second = (self.out_channels, channels)[:: -1 if self.transposed else 1]
        return (first, second // groups, *self.kernel_size), (self.out_channels,)


class _LazyConv(_LazyConvNd):
    def __init__(
        self,
        out_channels: int,
        kernel_size: _Size,
        stride: _Size = 1,
        padding: _Size = 0,
        dilation: _Size = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(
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


class _LazyConvTranspose(_LazyConvNd):
    def __init__(
        self,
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
        super().__init__(
            out_channels,
            kernel_size,
            stride,
            padding,
            output_padding,
            groups,
            bias,
            dilation,
            padding_mode,
            device,
            dtype,
        )
