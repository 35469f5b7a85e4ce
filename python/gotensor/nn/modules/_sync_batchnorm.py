"""Batch normalisation over the batches of all ranks."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.autograd import Function
from gotensor.nn.modules._norm_base import _BatchNorm
from gotensor.nn.modules.module import Module

__all__ = ["SyncBatchNorm"]


class _SumOverRanks(Function):
    @staticmethod
    def forward(ctx: Any, part: Tensor, group: Any) -> Tensor:
        ctx.group, total = group, part.clone()
        gotensor.distributed.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _SumOverRanks.apply(gradient, ctx.group), None


class SyncBatchNorm(_BatchNorm):
    """Batch normalisation of (batch, channels, ...) that trains on all of a group's batches as one.

    In evaluation, and with one rank or no process group, it is the ordinary kind.
    """

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() < 2:
            raise ValueError(
                f"SyncBatchNorm: expected 2 or more dimensions, got shape {list(input.shape)}"
            )

    def forward(self, input: Tensor) -> Tensor:
        distributed, group = gotensor.distributed, self.process_group
        if not (self.training and distributed.is_initialized()):
            return super().forward(input)
        if distributed.get_world_size(group) <= 1:
            return super().forward(input)
        self._check_input_dim(input)
        if input.size(1) != self.num_features:
            raise RuntimeError(
                f"SyncBatchNorm: expected {self.num_features} channels, got {list(input.shape)}"
            )
        values = input.to(gotensor.promote_types(input.dtype, gotensor.float32))
        others, by_channel = [0, *range(2, input.dim())], [-1] + [1] * (input.dim() - 2)
        own_count = values.new_full([1], input.numel() // self.num_features, dtype=gotensor.float64)
        totals = _SumOverRanks.apply(gotensor.cat([values.sum(others).double(), own_count]), group)
        if (count := totals[-1].item()) < 2:
            raise ValueError("SyncBatchNorm: training needs more than one value for each channel")
        mean = (totals[:-1] / count).to(values.dtype)
        # A second round, over the deviations, avoids the cancellation in a sum of squares.
        centred = values - mean.view(by_channel)
        variance = _SumOverRanks.apply(centred.square().sum(others), group) / count
        if self.track_running_stats:
            self.__track(mean.detach(), variance.detach() * (count / (count - 1)))
        scale = (variance + self.eps).rsqrt()
        output = centred * (scale if self.weight is None else scale * self.weight).view(by_channel)
        return (output if self.bias is None else output + self.bias.view(by_channel)).to(
            input.dtype
        )

    def __track(self, mean: Tensor, variance: Tensor) -> None:
        momentum = self.momentum
        if self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            if momentum is None:
                momentum = 1 / self.num_batches_tracked.item()
        for running, latest in ((self.running_mean, mean), (self.running_var, variance)):
            if running is not None:
                running.data.lerp_(latest.to(running.dtype), momentum or 0.0)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """The module with one of these, on the same tensors, for each batch normalisation."""
        converted = module
        if isinstance(module, _BatchNorm):
            settings = module.eps, module.momentum, module.affine, module.track_running_stats
            converted = cls(module.num_features, *settings, process_group).train(module.training)
            for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
                setattr(converted, name, getattr(module, name))
        for name, child in module.named_children():
            converted.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return converted
