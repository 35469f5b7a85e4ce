"""The operators on boxes, and the check of dtypes that all of the detection operators share."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor


def require_dtype(operator: str, tensor: Tensor, *, half: bool = True) -> None:
    """Refuses the dtypes that torchvision has no kernel for, unless there is nothing to compute."""
    dtypes = (_C.float32, _C.float64, _C.float16) if half else (_C.float32, _C.float64)
    if tensor.dtype not in dtypes and tensor.numel():
        raise NotImplementedError(f"{operator} takes no {tensor.dtype} on {tensor.device.type}")


def nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    if dets.is_cuda:  # There the scores are only sorted, so they may have another dtype.
        require_dtype("nms", dets)
    elif dets.dtype != scores.dtype:
        raise RuntimeError(f"boxes and scores need one dtype, got {dets.dtype} and {scores.dtype}")
    else:
        require_dtype("nms", dets, half=False)
    return _C._suppress_boxes(dets if dets.numel() else dets.float(), scores, iou_threshold)


def box_iou_rotated(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    require_dtype("box_iou_rotated", boxes1, half=False)
    return _C._rotated_overlaps(boxes1, boxes2)
