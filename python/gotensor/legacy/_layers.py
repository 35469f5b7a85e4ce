"""How layers started, and what they and their functions computed."""

import math
from sys import _getframe
from typing import Any

import gotensor
from gotensor import nn
from gotensor._C import Tensor
from gotensor.legacy._draws import drop
from gotensor.legacy._neighbours import is_installed
from gotensor.legacy._releases import holds
from gotensor.legacy._rules import Function, rule
from gotensor.nn import functional, init
from gotensor.nn.functional import _normalization
from gotensor.nn.modules._conv_base import _ConvNd
from gotensor.nn.modules._norm_base import _NormBase
from gotensor.nn.utils.rnn import PackedSequence


@rule(_NormBase, "reset_parameters", own_calls=True)
def _reset_norm(modern: Function, self: _NormBase) -> None:
    modern(self)
    if self.weight is not None and not nn.parameter.is_lazy(self.weight):
        init.uniform_(self.weight)


@rule(_ConvNd, "reset_parameters", own_calls=True, when="convolutions start by in_channels")
def _reset_convolution(modern: Function, self: _ConvNd) -> None:
    bound = 1 / math.sqrt(max(self.in_channels * math.prod(self.kernel_size), 1))
    for parameter in (self.weight, self.bias):
        if parameter is not None:
            init.uniform_(parameter, -bound, bound)


@rule(nn.MultiheadAttention, "_reset_parameters", own_calls=True)
def _reset_attention(modern: Function, self: nn.MultiheadAttention) -> None:
    if self.in_proj_weight is None:
        modern(self)
        return
    for weight in (*self.in_proj_weight.detach().chunk(3), self.out_proj.weight):
        init.xavier_uniform_(weight)
    for fill, biases in (
        (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
        (init.xavier_normal_, (self.bias_k, self.bias_v)),
    ):
        for bias in filter(gotensor.is_tensor, biases):
            fill(bias)


@rule(functional, "dropout dropout2d dropout3d", own_calls=True)
def _dropout(
    modern: Function, input: Tensor, p: float = 0.5, training: Any = None, inplace: bool = False
) -> Any:
    is_early = holds("dropout is off by default")
    training = not is_early if training is None else bool(training)
    output = drop(modern, input, p, training, inplace)
    # It was a new tensor, so that assigning it to a module registered no parameter.
    return output.clone() if output is input and isinstance(input, nn.Parameter) else output


_CONVOLUTIONS = {3: functional.conv1d, 4: functional.conv2d, 5: functional.conv3d}


@rule(functional, "conv1d conv2d conv3d", own_calls=True)
def _convolve(modern: Function, input: Tensor, weight: Tensor, *args: Any, **kwargs: Any) -> Any:
    # The weight decided, so a Conv1d with a kernel of two sizes was a Conv2d.
    convolve = _CONVOLUTIONS.get(weight.dim(), modern) if input.dim() == weight.dim() else modern
    return convolve(input, weight, *args, **kwargs)


@rule(_ConvNd, "__init__", own_calls=True, when="circular padding is shared")
def _new_convolution(modern: Function, self: _ConvNd, *args: Any, **kwargs: Any) -> None:
    modern(self, *args, **kwargs)
    if self.padding_mode == "circular" and not isinstance(self.padding, str):
        sides = [(total // 2, (total + 1) // 2) for total in reversed(self.padding)]
        self._reversed_padding_repeated_twice = [side for both in sides for side in both]


@rule(functional, "avg_pool2d max_pool2d", own_calls=True)
def _pool(modern: Function, input: Tensor, kernel_size: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return modern(input, kernel_size, *args, **kwargs)
    except RuntimeError:
        # Sizes rounded toward zero, so a window could overhang the image by less than a stride.
        kernel = nn.modules.utils._pair(kernel_size)
        fitted = tuple(map(min, kernel, input.shape[-2:]))
        stride = nn.modules.utils._pair((args[0] if args else kwargs.get("stride")) or kernel)
        padding = args[1] if len(args) > 1 else kwargs.get("padding", 0)
        overhangs = zip(kernel, fitted, stride, strict=False)
        if (
            fitted == kernel
            or padding not in (0, (0, 0))
            or any(k - f >= s for k, f, s in overhangs)
        ):
            raise
    kwargs.pop("stride", None)
    return modern(input, fitted, stride, *args[1:], **kwargs)


@rule(_normalization, "_require_several", own_calls=True)
def _require_several(modern: Function, name: str, input: Tensor, count: int) -> None:
    # The variance of one value would make a batch norm's running variance NaN.
    if name == "batch_norm":
        modern(name, input, count)


@rule(functional, "interpolate", own_calls=True)
def _interpolate(
    modern: Function,
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool | None = None,
) -> Any:
    if antialias is not None:  # Only today's libraries pass this.
        options = align_corners, recompute_scale_factor, antialias
        return modern(input, size, scale_factor, mode, *options)
    if align_corners is None and mode.endswith("linear") and holds("resizing aligns corners"):
        align_corners = True
    if recompute_scale_factor is None and scale_factor is not None:
        recompute_scale_factor = True  # The factor only chose the size.
    output = modern(input, size, scale_factor, mode, align_corners, recompute_scale_factor)
    if align_corners or not mode.endswith("linear") or 1 not in output.shape[2:]:
        return output
    # A size of one took the first row, and not the middle.
    firsts = [slice(1 if n == 1 else None) for n in output.shape[2:]]
    return modern(input[(..., *firsts)], output.shape[2:], None, mode, False)


@rule(functional, "upsample")
def _upsample(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return functional.interpolate(*args, **kwargs)


@rule(functional, "upsample_nearest")
def _upsample_nearest(
    modern: Function, input: Any, size: Any = None, scale_factor: Any = None
) -> Any:
    return functional.interpolate(input, size, scale_factor)


@rule(functional, "grid_sample")
def _grid_sample(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return modern(*args, **(kwargs if len(args) > 4 else {"align_corners": True} | kwargs))


@rule(functional, "affine_grid")
def _affine_grid(modern: Function, theta: Tensor, size: Any, align_corners: bool = True) -> Any:
    if not align_corners or 1 not in size[2:]:
        return modern(theta, size, align_corners)
    # A side of one pixel lay at -1, and not at 0.
    grid = modern(theta, [*size[:2], *(max(side, 2) for side in size[2:])], True)
    return grid[(slice(None), *(slice(side) for side in size[2:]))]


@rule(functional, "cosine_similarity", own_calls=True)
def _cosine(modern: Function, x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Any:
    # `eps` bounded the product of the norms, and not each of them.
    return (x1 * x2).sum(dim) / (x1.norm(2, dim) * x2.norm(2, dim)).clamp_min(eps)


@rule(functional, "pairwise_distance", own_calls=True)
def _pairwise_distance(
    modern: Function, x1: Tensor, x2: Tensor, p: float = 2, eps: float = 1e-6, keepdim: bool = False
) -> Any:
    if max(x1.dim(), x2.dim()) <= 2:
        return modern(x1, x2, p, eps, keepdim)
    return (x1 - x2 + eps).norm(p, 1, keepdim)


@rule(functional, "pairwise_distance", when="distances are a column")
@rule(nn.PairwiseDistance, "forward", own_calls=True, when="distances are a column")
def _column_of_distances(modern: Function, *args: Any, **kwargs: Any) -> Any:
    distances = modern(*args, **kwargs)
    return distances[:, None] if distances.dim() == 1 else distances


def _unpack(self: PackedSequence) -> Any:
    is_pair = self.sorted_indices is None and not is_installed(_getframe(1).f_code.co_filename)
    return iter(self[: 2 if is_pair else None])


if holds("a packed sequence is a pair"):
    PackedSequence.__iter__ = _unpack  # type: ignore[assignment, method-assign]


@rule(PackedSequence, "__new__")
def _new_packed(
    modern: Function, cls: type, data: Any, batch_sizes: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if isinstance(batch_sizes, list | tuple):
        batch_sizes = gotensor.tensor(batch_sizes, dtype=gotensor.int64, device="cpu")
    return modern(cls, data, batch_sizes, *args, **kwargs)


@rule(nn.utils.rnn, "pad_packed_sequence")
def _pad_packed(modern: Function, sequence: Any, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(sequence, PackedSequence):
        sequence = PackedSequence(sequence[0], gotensor.as_tensor(sequence[1], device="cpu"))
    return modern(sequence, *args, **kwargs)
