"""Batch normalisation."""

from typing import Any

from gotensor._C import Tensor
from gotensor.nn.modules._norm_base import _BatchNorm
from gotensor.nn.modules._norm_base import _NormBase as _NormBase
from gotensor.nn.modules._sync_batchnorm import SyncBatchNorm as SyncBatchNorm
from gotensor.nn.modules.lazy import _LazyLayer

__all__ = [
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "LazyBatchNorm1d",
    "LazyBatchNorm2d",
    "LazyBatchNorm3d",
]


class BatchNorm1d(_BatchNorm):
    """Batch normalisation of (batch, channels[, length])."""

    _ranks_ = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Batch normalisation of (batch, channels, height, width)."""

    _ranks_ = (4,)


class BatchNorm3d(_BatchNorm):
    """Batch normalisation of (batch, channels, depth, height, width)."""

    _ranks_ = (5,)


class _LazyNorm(_LazyLayer):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def _take_size_(self: Any, input: Tensor) -> Any:
        self._check_input_dim(input)
        self.num_features = input.size(self._channel_dim_(input))
        return (self.num_features,), (self.num_features,)

    def _channel_dim_(self, input: Tensor) -> int:
        return 1


class LazyBatchNorm1d(_LazyNorm, BatchNorm1d):
    """BatchNorm1d without num_features."""

    cls_to_become = BatchNorm1d


class LazyBatchNorm2d(_LazyNorm, BatchNorm2d):
    """BatchNorm2d without num_features."""

    cls_to_become = BatchNorm2d


class LazyBatchNorm3d(_LazyNorm, BatchNorm3d):
    """BatchNorm3d without num_features."""

    cls_to_become = BatchNorm3d
