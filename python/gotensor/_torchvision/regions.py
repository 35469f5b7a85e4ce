"""Pooling over regions of interest. In the ps_ forms, each bin reads its own channels."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor
from gotensor._torchvision.boxes import require_dtype


def _check(operator: str, input: Tensor, rois: Tensor) -> None:
    if input.dim() < 4 or rois.dim() < 2:
        raise IndexError(
            f"{operator} takes a batch of images and a matrix of regions,"
            f" got shapes {list(input.shape)} and {list(rois.shape)}"
        )
    require_dtype(operator, input)


def _with_channels(pooled: Tensor) -> tuple[Tensor, Tensor]:
    """Adds the channel that each bin has read."""
    channels = _C.arange(pooled.shape[1:].numel(), dtype=_C.int32, device=pooled.device)
    return pooled, channels.view(pooled.shape[1:]).expand(pooled.shape).contiguous()


def roi_align(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    _check("roi_align", input, rois)
    bins = pooled_height, pooled_width
    return _C._average_regions(input, rois, spatial_scale, bins, sampling_ratio, aligned, False)


def roi_align_backward(
    grad: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    batch_size: int,
    channels: int,
    height: int,
    width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    shape, bins = (batch_size, channels, height, width), (pooled_height, pooled_width)
    return _C._spread_regions(
        grad, rois, shape, spatial_scale, bins, sampling_ratio, aligned, False
    )


def roi_pool(
    input: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> tuple[Tensor, Tensor]:
    _check("roi_pool", input, rois)
    values, places = _C._max_regions(input, rois, spatial_scale, (pooled_height, pooled_width))
    return values, places


def roi_pool_backward(
    grad: Tensor,
    rois: Tensor,
    argmax: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    batch_size: int,
    channels: int,
    height: int,
    width: int,
) -> Tensor:
    return _C._spread_maxima(grad, rois, argmax, (batch_size, channels, height, width))


def ps_roi_align(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
) -> tuple[Tensor, Tensor]:
    _check("ps_roi_align", input, rois)
    bins = pooled_height, pooled_width
    pooled = _C._average_regions(input, rois, spatial_scale, bins, sampling_ratio, True, True)
    return _with_channels(pooled)


def ps_roi_align_backward(
    grad: Tensor,
    rois: Tensor,
    channel_mapping: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    batch_size: int,
    channels: int,
    height: int,
    width: int,
) -> Tensor:
    shape, bins = (batch_size, channels, height, width), (pooled_height, pooled_width)
    return _C._spread_regions(grad, rois, shape, spatial_scale, bins, sampling_ratio, True, True)


def ps_roi_pool(
    input: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> tuple[Tensor, Tensor]:
    _check("ps_roi_pool", input, rois)
    bins = pooled_height, pooled_width
    return _with_channels(_C._average_regions(input, rois, spatial_scale, bins, None, False, True))


def ps_roi_pool_backward(
    grad: Tensor,
    rois: Tensor,
    channel_mapping: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    batch_size: int,
    channels: int,
    height: int,
    width: int,
) -> Tensor:
    shape, bins = (batch_size, channels, height, width), (pooled_height, pooled_width)
    return _C._spread_regions(grad, rois, shape, spatial_scale, bins, None, False, True)
