"""Deformable convolution: the kernel's taps are sampled at shifted points, and then multiplied."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gotensor import _C
from gotensor._C import Tensor
from gotensor._torchvision.boxes import require_dtype
from gotensor.autograd.grad_mode import no_grad
from gotensor.functional import broadcast_tensors

# Images are sampled a few at a time: as many as give about this number of samples.
_SAMPLES_AT_ONCE = 1 << 21


def _require_shape(name: str, tensor: Tensor, *shape: int) -> None:
    if tensor.shape != shape:
        raise RuntimeError(f"{name} must have shape {list(shape)}, got {list(tensor.shape)}")


def _places(size: int, taps: int, stride: int, padding: int, dilation: int) -> Tensor:
    """Where the kernel's taps lie along an axis, as (taps, positions)."""
    room = size + 2 * padding - dilation * (taps - 1)
    if room < 1:
        raise RuntimeError(f"the kernel is larger than a side of {size} pixels with its padding")
    starts = _C.arange(-padding, room - padding, stride, device="cpu")
    return starts + dilation * _C.arange(taps, device="cpu")[:, None]


class _Convolution:
    """A call's checked arguments, laid out for sampling and for matrix products."""

    def __init__(
        self, input: Tensor, weight: Tensor, offset: Tensor, mask: Tensor, bias: Tensor, *more: int
    ) -> None:
        stride, padding, dilation = more[0:2], more[2:4], more[4:6]
        groups, offset_groups, use_mask = more[6:]
        if input.dim() != 4 or weight.dim() != 4:
            raise RuntimeError(
                f"input and weight need 4 dimensions, got {input.dim()} and {weight.dim()}"
            )
        (count, channels, *size), (outputs, _, *kernel) = input.shape, weight.shape
        if min(*kernel, *stride, *dilation, groups, offset_groups) < 1 or min(padding) < 0:
            raise RuntimeError(
                f"expected a positive kernel size, stride, dilation and number of groups, and no"
                f" negative padding, got {kernel}, {stride}, {dilation}, {groups} and {padding}"
            )
        if channels % groups or outputs % groups or channels % offset_groups:
            raise RuntimeError(
                f"{channels} input and {outputs} output channels don't fall into"
                f" {groups} groups of weights and {offset_groups} of offsets"
            )
        self.dtype = _C.promote_types(input.dtype, _C.float32)
        ys, xs = map(_places, size, kernel, stride, padding, dilation)
        # The taps' places before they are shifted, as (taps, 2, height, width).
        grid = _C.stack(broadcast_tensors(ys[:, None, :, None], xs[:, None]), 2).flatten(0, 1)
        self.grid = grid.to(input.device, self.dtype)
        taps, _, *self.size = self.grid.shape
        _require_shape("weight", weight, outputs, channels // groups, *kernel)
        _require_shape("offset", offset, count, offset_groups * 2 * taps, *self.size)
        _require_shape("bias", bias, outputs)
        if use_mask:
            _require_shape("mask", mask, count, offset_groups * taps, *self.size)
        require_dtype("deform_conv2d", input)
        for other in (weight, offset, mask) if use_mask else (weight, offset):
            if (other.dtype, other.device) != (input.dtype, input.device):
                raise RuntimeError(
                    f"expected {input.dtype} on {input.device}, got {other.dtype} on {other.device}"
                )
        self.input = input
        self.weights = weight.to(self.dtype).flatten(1).unflatten(0, (groups, outputs // groups))
        self.offsets = offset.unflatten(1, (offset_groups, taps, 2))
        self.masks = mask.unflatten(1, (offset_groups, taps)) if use_mask else None

    def pieces(self) -> Iterator[tuple[slice, Sequence[Tensor]]]:
        """Ranges of the batch, each with the arguments of its sampling."""
        samples_per_image = self.input.size(1) * self.grid[:, 0].numel()
        step = max(_SAMPLES_AT_ONCE // max(samples_per_image, 1), 1)
        for start in range(0, len(self.input), step):
            part = slice(start, start + step)
            points = (self.offsets[part] + self.grid).flatten(4)
            masks = _C.ones_like(points[:, :, :, 0]) if self.masks is None else self.masks[part]
            factors = masks.to(self.dtype).flatten(3)
            yield part, (self.input[part].to(self.dtype), points, factors)

    def columns(self, sampling: Sequence[Tensor]) -> Tensor:
        """The samples as (images, groups, channels and taps, positions)."""
        groups, _, depth = self.weights.shape
        return _C._sample_points(*sampling).flatten(1, 2).unflatten(1, (groups, depth))


def _products(left: Tensor, right: Tensor) -> Tensor:
    """Matrix products, which autocast leaves alone because they have `out`."""
    result = right.new_empty((*right.shape[:-2], left.size(-2), right.size(-1)))
    return _C.matmul(left, right, out=result)


@no_grad()
def deform_conv2d(
    input: Tensor, weight: Tensor, offset: Tensor, mask: Tensor, bias: Tensor, *settings: int
) -> Tensor:
    """The settings are pairs for stride, padding and dilation, groups, offset_groups, use_mask."""
    call = _Convolution(input, weight, offset, mask, bias, *settings)
    result = input.new_empty((len(input), len(weight), *call.size))
    for part, sampling in call.pieces():
        result[part] = _products(call.weights, call.columns(sampling)).view_as(result[part])
    return result + bias[:, None, None]


@no_grad()
def deform_conv2d_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    *settings: int,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    call = _Convolution(input, weight, offset, mask, bias, *settings)
    _require_shape("the gradient", grad, len(input), len(weight), *call.size)
    of_input, of_offset, of_mask = (x.new_zeros(x.shape) for x in (input, offset, mask))
    of_weights = _C.zeros_like(call.weights)
    for part, sampling in call.pieces():
        of_products = grad[part].to(call.dtype).flatten(2).unflatten(1, call.weights.shape[:2])
        of_weights += _products(of_products, call.columns(sampling).mT).sum(0)
        of_columns = _products(call.weights.mT, of_products).flatten(1, 2)
        of_samples = of_columns.unflatten(1, (input.size(1), len(call.grid)))
        of_input[part], of_points, of_factors = _C._sample_points_backward(of_samples, *sampling)
        of_offset[part] = of_points.view_as(offset[part])
        if call.masks is not None:
            of_mask[part] = of_factors.view_as(mask[part])
    of_weight = of_weights.reshape(weight.shape).to(weight.dtype)
    return of_input, of_weight, of_offset, of_mask, grad.sum((0, 2, 3)).to(bias.dtype)
