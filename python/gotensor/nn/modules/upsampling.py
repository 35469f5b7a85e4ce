"""Layers that resize."""

from collections.abc import Sequence

from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules._printing import settings
from gotensor.nn.modules.module import Module
from gotensor.nn.modules.utils import _Size

__all__ = ["Upsample", "UpsamplingBilinear2d", "UpsamplingNearest2d"]

_Scale = float | Sequence[float]


class Upsample(Module):
    """Resizes the dimensions after the channels, to size or by scale_factor."""

    # For models pickled before the argument existed.
    recompute_scale_factor: bool | None = None

    def __init__(
        self,
        size: _Size | None = None,
        scale_factor: _Scale | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size = size
        self.scale_factor: _Scale | None = None
        if isinstance(scale_factor, Sequence):
            self.scale_factor = tuple(map(float, scale_factor))
        elif scale_factor:
            self.scale_factor = float(scale_factor)
        self.mode = mode
        self.align_corners = align_corners
        self.recompute_scale_factor = recompute_scale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.interpolate(
            input,
            self.size,
            self.scale_factor,
            self.mode,
            self.align_corners,
            self.recompute_scale_factor,
        )

    def extra_repr(self) -> str:
        target = settings(self, "size" if self.scale_factor is None else "scale_factor")
        return f"{target}, mode={self.mode!r}"


class UpsamplingNearest2d(Upsample):
    """Resizes images by repeating their pixels."""

    def __init__(self, size: _Size | None = None, scale_factor: _Scale | None = None) -> None:
        super().__init__(size, scale_factor)


class UpsamplingBilinear2d(Upsample):
    """Resizes images by bilinear interpolation that keeps their corners."""

    def __init__(self, size: _Size | None = None, scale_factor: _Scale | None = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)
