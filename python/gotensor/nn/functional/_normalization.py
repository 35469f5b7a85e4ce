"""Normalisation of vectors, channels and layers."""

import math
from collections.abc import Sequence

import gotensor
from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardises each channel by the running statistics, then applies weight and bias.

    Training uses the batch's own statistics, and moves the running ones that way by momentum.
    """
    if is_overridden(input, running_mean, running_var, weight, bias):
        return redirect(batch_norm, locals())
    if training:
        _require_several("batch_norm", input, len(input) * math.prod(input.shape[2:]))
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm: eps must be positive, got {eps}")
    return gotensor.batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps
    )


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Like batch_norm, but with the statistics of each sample's channel."""
    if is_overridden(input, running_mean, running_var, weight, bias):
        return redirect(instance_norm, locals())
    if use_input_stats:
        _require_several("instance_norm", input, math.prod(input.shape[2:]))
    return gotensor.instance_norm(
        input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps
    )


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardises over the last dimensions, which have the shape of weight and bias."""
    if is_overridden(input, weight, bias):
        return redirect(layer_norm, locals())
    return gotensor.layer_norm(input, normalized_shape, weight, bias, eps)


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """Divides by the root mean square over the last dimensions, and multiplies by weight."""
    if is_overridden(input, weight):
        return redirect(rms_norm, locals())
    return gotensor.rms_norm(input, normalized_shape, weight, eps)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardises each sample's groups of channels. weight and bias are for each channel."""
    if is_overridden(input, weight, bias):
        return redirect(group_norm, locals())
    if input.dim() >= 2 and num_groups > 0:
        count = len(input) * input.size(1) // num_groups * math.prod(input.shape[2:])
        _require_several("group_norm", input, count)
    return gotensor.group_norm(input, num_groups, weight, bias, eps)


def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divides by (k + alpha * m) ** beta, where m is the mean square of size nearby channels."""
    if is_overridden(input):
        return redirect(local_response_norm, locals())
    return _nn.local_response_norm(input, size, alpha, beta, k)


def normalize(
    input: Tensor,
    p: float = 2.0,
    dim: int | Sequence[int] = 1,
    eps: float = 1e-12,
    out: Tensor | None = None,
) -> Tensor:
    """Divides the vectors along dim by their p-norms, which count as at least eps."""
    if is_overridden(input, out):
        return redirect(normalize, locals())
    return gotensor.div(input, input.norm(p, dim, keepdim=True).clamp_min(eps), out=out)


def _require_several(name: str, input: Tensor, count: int) -> None:
    if count == 1:
        raise ValueError(
            f"{name}: a variance needs more than 1 value per channel, got shape {list(input.shape)}"
        )
