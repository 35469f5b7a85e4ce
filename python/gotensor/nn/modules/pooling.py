"""Pooling layers."""

from collections.abc import Callable
from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules.module import Module
from gotensor.nn.modules.utils import _Size

__all__ = ["MaxPool1d", "MaxPool2d", "MaxPool3d"]


class _MaxPoolNd(Module):
    """Max pooling over any number of dimensions. The stride is the kernel's size by default."""

    _pool: ClassVar[Callable[..., Any]]

    def __init__(
        self,
        kernel_size: _Size,
        stride: _Size | None = None,
        padding: _Size = 0,
        dilation: _Size = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.dilation = dilation
        self.return_indices = return_indices
        self.ceil_mode = ceil_mode

    def forward(self, input: Tensor) -> Any:
        return type(self)._pool(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.dilation,
            self.ceil_mode,
            self.return_indices,
        )

    def extra_repr(self) -> str:
        names = ("kernel_size", "stride", "padding", "dilation", "ceil_mode")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class MaxPool1d(_MaxPoolNd):
    """The greatest element of each window over the last dimension."""

    _pool = F.max_pool1d


class MaxPool2d(_MaxPoolNd):
    """The greatest element of each window over the last two dimensions."""

    _pool = F.max_pool2d


class MaxPool3d(_MaxPoolNd):
    """The greatest element of each window over the last three dimensions."""

    _pool = F.max_pool3d
