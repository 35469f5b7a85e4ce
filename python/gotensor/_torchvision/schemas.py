"""Each operator's schema, as torchvision declares it, and the function that runs it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from gotensor._torchvision import boxes, deformable, images, regions


def _quantized(*arguments: object) -> NoReturn:
    raise NotImplementedError("gotensor has no quantized tensors")


def _cuda_version() -> int:
    """No version, so that torchvision doesn't compare it with the one that gotensor uses."""
    return -1


_BINS = "float spatial_scale, SymInt pooled_height, SymInt pooled_width"
_POOLING = f"Tensor input, Tensor rois, {_BINS}"
_SHAPE = "SymInt batch_size, SymInt channels, SymInt height, SymInt width"
_MAPPED = f"Tensor grad, Tensor rois, Tensor channel_mapping, {_BINS}"
_SAMPLING = "int sampling_ratio, bool aligned"
_CONVOLUTION = (
    "Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h,"
    " SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w,"
    " SymInt groups, SymInt offset_groups, bool use_mask"
)
_DECODING = "Tensor data, int mode, bool apply_exif_orientation=False"

Operators = dict[str, Callable[..., Any]]

# These run on the CPU and on CUDA.
KERNELS: Operators = {
    "nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor": boxes.nms,
    "box_iou_rotated(Tensor boxes1, Tensor boxes2) -> Tensor": boxes.box_iou_rotated,
    f"roi_align({_POOLING}, {_SAMPLING}) -> Tensor": regions.roi_align,
    f"roi_pool({_POOLING}) -> (Tensor, Tensor)": regions.roi_pool,
    f"ps_roi_align({_POOLING}, int sampling_ratio) -> (Tensor, Tensor)": regions.ps_roi_align,
    f"ps_roi_pool({_POOLING}) -> (Tensor, Tensor)": regions.ps_roi_pool,
    f"deform_conv2d({_CONVOLUTION}) -> Tensor": deformable.deform_conv2d,
    f"_roi_align_backward(Tensor grad, Tensor rois, {_BINS}, {_SHAPE}, {_SAMPLING}) -> Tensor": (
        regions.roi_align_backward
    ),
    f"_roi_pool_backward(Tensor grad, Tensor rois, Tensor argmax, {_BINS}, {_SHAPE}) -> Tensor": (
        regions.roi_pool_backward
    ),
    f"_ps_roi_align_backward({_MAPPED}, int sampling_ratio, {_SHAPE}) -> Tensor": (
        regions.ps_roi_align_backward
    ),
    f"_ps_roi_pool_backward({_MAPPED}, {_SHAPE}) -> Tensor": regions.ps_roi_pool_backward,
    f"_deform_conv2d_backward(Tensor grad, {_CONVOLUTION})"
    " -> (Tensor, Tensor, Tensor, Tensor, Tensor)": deformable.deform_conv2d_backward,
    "qnms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor": _quantized,
    "qroi_align(Tensor input, Tensor rois, float input_scale, int input_zero_point,"
    f" float rois_scale, int rois_zero_point, {_BINS}, {_SAMPLING}) -> Tensor": _quantized,
}

# These, and those of images, have one function whatever their arguments are.
QUERIES: Operators = {"_cuda_version() -> int": _cuda_version}

IMAGES: Operators = {
    "read_file(str path) -> Tensor": images.read_file,
    "write_file(str path, Tensor data) -> ()": images.write_file,
    f"decode_image({_DECODING}) -> Tensor": images.decode_image,
    f"decode_png({_DECODING}) -> Tensor": images.decode_png,
    f"decode_jpeg({_DECODING}) -> Tensor": images.decode_jpeg,
    "decode_gif(Tensor data) -> Tensor": images.decode_gif,
    "decode_webp(Tensor encoded_data, int mode) -> Tensor": images.decode_webp,
    "encode_png(Tensor image, int compression_level) -> Tensor": images.encode_png,
    "encode_jpeg(Tensor image, int quality) -> Tensor": images.encode_jpeg,
    "decode_jpegs_cuda(Tensor[] files, int mode, Device device) -> Tensor[]": (
        images.decode_jpegs_cuda
    ),
    "encode_jpegs_cuda(Tensor[] images, int quality) -> Tensor[]": images.encode_jpegs_cuda,
    "_jpeg_version() -> int": images.jpeg_version,
    "_is_compiled_against_turbo() -> bool": images.is_compiled_against_turbo,
}
