"""What the layers with running statistics share."""

from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules._affine import add_affine, reset_affine
from gotensor.nn.modules._printing import settings
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter


class _NormBase(Module):
    """A scale and a shift for each channel, and running statistics of the channels."""

    # Version 2 added num_batches_tracked.
    _version = 2
    # The numbers of dimensions that an input may have.
    _ranks_: ClassVar[tuple[int, ...]]

    weight: Parameter
    bias: Parameter
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        add_affine(self, (num_features,), affine, affine and bias, device, dtype)
        for name in ("running_mean", "running_var"):
            statistic = gotensor.empty(num_features, device=device, dtype=dtype)
            self.register_buffer(name, statistic if track_running_stats else None)
        count = gotensor.zeros((), dtype=gotensor.int64, device=device)
        self.register_buffer("num_batches_tracked", count if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forgets the batches seen so far."""
        starts = ((self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0))
        for buffer, start in starts:
            if self.track_running_stats and buffer is not None:
                buffer.fill_(start)

    def reset_parameters(self) -> None:
        """Forgets the batches seen so far, and sets weight to one and bias to zero."""
        self.reset_running_stats()
        reset_affine(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() not in self._ranks_:
            expected = " or ".join(map(str, self._ranks_))
            raise ValueError(
                f"{self._get_name()}: expected {expected} dimensions, got shape {list(input.shape)}"
            )

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if local_metadata.get("version", 1) < 2 and self.num_batches_tracked is not None:
            count = self.num_batches_tracked
            if count.is_meta:
                count = gotensor.zeros_like(count, device="cpu")
            state_dict.setdefault(prefix + "num_batches_tracked", count)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # For models pickled before these existed.
        super().__setstate__({"track_running_stats": True} | state)
        self._buffers.setdefault("num_batches_tracked", None)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {settings(self, 'eps', 'momentum', 'affine')}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    """Standardises each channel: by the batch in training, and else by the running statistics.

    With a momentum of None, those are the plain means over all batches.
    """

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance, momentum = self.running_mean, self.running_var, self.momentum
        if self.training and not self.track_running_stats:
            mean = variance = None
        elif self.training and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            if momentum is None:
                momentum = 1 / self.num_batches_tracked.item()
        by_batch = self.training or (mean is None and variance is None)
        return F.batch_norm(
            input, mean, variance, self.weight, self.bias, by_batch, momentum or 0.0, self.eps
        )


# PyTorch has these there, where checkpoints and programs look for them.
_NormBase.__module__ = _BatchNorm.__module__ = "gotensor.nn.modules.batchnorm"
