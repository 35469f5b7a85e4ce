"""Instance normalisation."""

import warnings
from typing import Any

from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules.batchnorm import _LazyNorm, _NormBase

__all__ = [
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
]


class _InstanceNorm(_NormBase):
    """Standardises each channel of each sample by itself."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        batched = input.dim() == self._ranks_[1]
        batch = input if batched else input.unsqueeze(0)
        if batch.size(1) != self.num_features:
            problem = (
                f"{self._get_name()}: expected {self.num_features} channels, got {batch.size(1)}"
            )
            if self.affine:
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=3)
        by_input = self.training or not self.track_running_stats
        output = F.instance_norm(
            batch,
            self.running_mean,
            self.running_var,
            self.weight,
            self.bias,
            by_input,
            self.momentum or 0.0,
            self.eps,
        )
        return output if batched else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Instance normalisation of ([batch,] channels, length)."""

    _ranks_ = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Instance normalisation of ([batch,] channels, height, width)."""

    _ranks_ = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Instance normalisation of ([batch,] channels, depth, height, width)."""

    _ranks_ = (4, 5)


class _LazyInstanceNorm(_LazyNorm):
    """As in PyTorch, its defaults are those of batch normalisation."""

    def _channel_dim_(self: Any, input: Tensor) -> int:
        return input.dim() - self._ranks_[0]


class LazyInstanceNorm1d(_LazyInstanceNorm, InstanceNorm1d):
    """InstanceNorm1d without num_features."""

    cls_to_become = InstanceNorm1d


class LazyInstanceNorm2d(_LazyInstanceNorm, InstanceNorm2d):
    """InstanceNorm2d without num_features."""

    cls_to_become = InstanceNorm2d


class LazyInstanceNorm3d(_LazyInstanceNorm, InstanceNorm3d):
    """InstanceNorm3d without num_features."""

    cls_to_become = InstanceNorm3d
