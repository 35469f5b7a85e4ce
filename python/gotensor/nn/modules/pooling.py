"""Pooling layers."""

from collections.abc import Sequence
from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules._fractional import FractionalMaxPool2d, FractionalMaxPool3d
from gotensor.nn.modules._printing import settings
from gotensor.nn.modules.module import Module
from gotensor.nn.modules.utils import _expand, _Size

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "FractionalMaxPool2d",
    "FractionalMaxPool3d",
    "LPPool1d",
    "LPPool2d",
    "LPPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
]


class _MaxPoolNd(Module):
    """Max pooling over any number of dimensions. The stride is the kernel's size by default."""

    _function_: ClassVar[str]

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
        return getattr(F, self._function_)(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.dilation,
            ceil_mode=self.ceil_mode,
            return_indices=self.return_indices,
        )

    def extra_repr(self) -> str:
        return settings(self, "kernel_size", "stride", "padding", "dilation", "ceil_mode")


class MaxPool1d(_MaxPoolNd):
    """The greatest element of each window over the last dimension."""

    _function_ = "max_pool1d"


class MaxPool2d(_MaxPoolNd):
    """The greatest element of each window over the last two dimensions."""

    _function_ = "max_pool2d"


class MaxPool3d(_MaxPoolNd):
    """The greatest element of each window over the last three dimensions."""

    _function_ = "max_pool3d"


class _Windows(Module):
    """The windows of a pooling. The stride is the kernel's size by default."""

    def __init__(self, kernel_size: _Size, stride: _Size | None = None, padding: _Size = 0) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding

    def _expand_sizes_(self, dimensions: int) -> None:
        self.kernel_size = _expand(self.kernel_size, dimensions)
        self.stride = _expand(self.stride, dimensions)
        self.padding = _expand(self.padding, dimensions)

    def extra_repr(self) -> str:
        return settings(self, "kernel_size", "stride", "padding")


class AvgPool1d(_Windows):
    """The mean of each window over the last dimension."""

    def __init__(
        self,
        kernel_size: _Size,
        stride: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self._expand_sizes_(1)
        self.ceil_mode = ceil_mode
        self.count_include_pad = count_include_pad

    def forward(self, input: Tensor) -> Tensor:
        return F.avg_pool1d(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.count_include_pad,
        )


class _AvgPoolNd(_Windows):
    """Average pooling over several dimensions."""

    _function_: ClassVar[str]

    # For models pickled before the argument existed.
    divisor_override: int | None = None

    def __init__(
        self,
        kernel_size: _Size,
        stride: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.ceil_mode = ceil_mode
        self.count_include_pad = count_include_pad
        self.divisor_override = divisor_override

    def forward(self, input: Tensor) -> Tensor:
        return getattr(F, self._function_)(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.count_include_pad,
            self.divisor_override,
        )


class AvgPool2d(_AvgPoolNd):
    """The mean of each window over the last two dimensions."""

    _function_ = "avg_pool2d"


class AvgPool3d(_AvgPoolNd):
    """The mean of each window over the last three dimensions."""

    _function_ = "avg_pool3d"


class _AdaptiveAvgPoolNd(Module):
    """Average pooling to a given size, in which None keeps a dimension as it is."""

    _function_: ClassVar[str]

    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return getattr(F, self._function_)(input, self.output_size)

    def extra_repr(self) -> str:
        return settings(self, "output_size")


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """The means of output_size windows over the last dimension."""

    _function_ = "adaptive_avg_pool1d"


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """The means of output_size windows over the last two dimensions."""

    _function_ = "adaptive_avg_pool2d"


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """The means of output_size windows over the last three dimensions."""

    _function_ = "adaptive_avg_pool3d"


class _AdaptiveMaxPoolNd(Module):
    """Max pooling to a given size, in which None keeps a dimension as it is."""

    _function_: ClassVar[str]

    def __init__(
        self, output_size: int | Sequence[int | None], return_indices: bool = False
    ) -> None:
        super().__init__()
        self.output_size = output_size
        self.return_indices = return_indices

    def forward(self, input: Tensor) -> Any:
        return getattr(F, self._function_)(input, self.output_size, self.return_indices)

    def extra_repr(self) -> str:
        return settings(self, "output_size")


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """The greatest elements of output_size windows over the last dimension."""

    _function_ = "adaptive_max_pool1d"


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """The greatest elements of output_size windows over the last two dimensions."""

    _function_ = "adaptive_max_pool2d"


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """The greatest elements of output_size windows over the last three dimensions."""

    _function_ = "adaptive_max_pool3d"


class _LPPoolNd(Module):
    """Pooling by a p-norm."""

    _function_: ClassVar[str]

    def __init__(
        self,
        norm_type: float,
        kernel_size: _Size,
        stride: _Size | None = None,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.norm_type = norm_type
        self.kernel_size = kernel_size
        self.stride = stride
        self.ceil_mode = ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        return getattr(F, self._function_)(
            input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode
        )

    def extra_repr(self) -> str:
        return settings(self, "norm_type", "kernel_size", "stride", "ceil_mode")


class LPPool1d(_LPPoolNd):
    """The p-norm of each window over the last dimension."""

    _function_ = "lp_pool1d"


class LPPool2d(_LPPoolNd):
    """The p-norm of each window over the last two dimensions."""

    _function_ = "lp_pool2d"


class LPPool3d(_LPPoolNd):
    """The p-norm of each window over the last three dimensions."""

    _function_ = "lp_pool3d"


class _MaxUnpoolNd(_Windows):
    """Puts maxima back where max pooling found them, among zeros."""

    _dimensions_: ClassVar[int]
    _function_: ClassVar[str]

    def __init__(self, kernel_size: _Size, stride: _Size | None = None, padding: _Size = 0) -> None:
        super().__init__(kernel_size, stride, padding)
        self._expand_sizes_(self._dimensions_)

    def forward(
        self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Tensor:
        return getattr(F, self._function_)(
            input, indices, self.kernel_size, self.stride, self.padding, output_size
        )


class MaxUnpool1d(_MaxUnpoolNd):
    """Undoes max pooling over the last dimension."""

    _dimensions_ = 1
    _function_ = "max_unpool1d"


class MaxUnpool2d(_MaxUnpoolNd):
    """Undoes max pooling over the last two dimensions."""

    _dimensions_ = 2
    _function_ = "max_unpool2d"


class MaxUnpool3d(_MaxUnpoolNd):
    """Undoes max pooling over the last three dimensions."""

    _dimensions_ = 3
    _function_ = "max_unpool3d"
