"""Losses from probability models. They choose their reduction as the other losses do."""

import dataclasses
import math
import warnings
from collections.abc import Sequence
from typing import Any

import gotensor
from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect
from gotensor.nn.functional._loss import cross_entropy, reduce_losses, resolve_reduction


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """target * (log(target) - input), for an input of log-probabilities.

    The reduction "batchmean" divides the sum by the batch size, which gives the divergence.
    """
    if is_overridden(input, target):
        return redirect(kl_div, locals())
    if reduction == "batchmean" and size_average is None and reduce is None:
        total = _nn.kl_div(input, target, "sum", log_target=log_target)
        return total / len(input) if input.dim() > 0 else total
    if reduction == "mean" and size_average is None and reduce is None:
        warnings.warn(
            "kl_div: 'mean' is over all elements; 'batchmean' gives the divergence", stacklevel=2
        )
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.kl_div(input, target, reduction, log_target=log_target)


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-likelihood of counts, given rates or their logs. full adds Stirling's term."""
    if is_overridden(input, target):
        return redirect(poisson_nll_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.poisson_nll_loss(input, target, log_input, full, eps, reduction)


def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-likelihood of target, given means and variances, which count as at least eps.

    var may lack the last dimension, or have size 1 in one. full adds the constant term.
    """
    if is_overridden(input, target, var):
        return redirect(gaussian_nll_loss, locals())
    reduction = resolve_reduction(None, None, reduction)
    var = var if isinstance(var, Tensor) else gotensor.full_like(input, var)
    gotensor._C._require(
        gotensor._C._is_all_true(~(var < 0)), "gaussian_nll_loss: a variance is negative"
    )
    if var.shape != input.shape and var.shape == input.shape[:-1]:
        var = var.unsqueeze(-1)
    if var.dim() != input.dim() or [
        n for n, full_size in zip(var.shape, input.shape, strict=True) if n != full_size
    ] not in ([], [1]):
        raise ValueError(
            f"gaussian_nll_loss: var {list(var.shape)} doesn't fit the input {list(input.shape)}"
        )
    # The gradient passes through the clamp unchanged.
    var = var * 1.0
    with gotensor.no_grad():
        var.clamp_(min=eps)
    losses = 0.5 * (var.log() + (input - target) ** 2 / var)
    return reduce_losses(losses + 0.5 * math.log(2 * math.pi) if full else losses, reduction)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Minus the log-likelihood of each target, over all its alignments with log_probs.

    log_probs is a log_softmax of shape (time, [batch,] class), and targets are padded rows or
    are joined into a vector. "mean" first divides each loss by its target's length.
    zero_infinity drops the targets that can't be aligned. There is no second derivative.
    """
    if is_overridden(log_probs, targets):
        return redirect(ctc_loss, locals())
    frames, lengths = (
        n.flatten().tolist() if isinstance(n, Tensor) else n
        for n in (input_lengths, target_lengths)
    )
    return _nn.ctc_loss(log_probs, targets, frames, lengths, blank, reduction, zero_infinity)


@dataclasses.dataclass
class LinearCrossEntropyOptions:
    """PyTorch's settings for computing linear_cross_entropy in chunks.

    Here the logits are computed whole, in acc_dtype or in at least float32, whatever else is set.
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: Any = None


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """The cross_entropy of a linear layer, whose weight is (classes, ..., features)."""
    if is_overridden(input, linear_weight, target, linear_bias, weight):
        return redirect(linear_cross_entropy, locals())
    if (
        input.dim() not in (1, 2)
        or linear_weight.dim() < 2
        or (input.dim() == 1 and linear_weight.dim() > 2)
    ):
        raise RuntimeError(
            f"linear_cross_entropy: an input of shape {list(input.shape)} doesn't fit "
            f"a weight of shape {list(linear_weight.shape)}"
        )
    if ignore_index is not None and target.is_floating_point():
        raise RuntimeError("linear_cross_entropy: probabilities take no ignore_index")
    dtype = input.dtype
    if options is not None:
        dtype = options.acc_dtype or gotensor.promote_types(dtype, gotensor.float32)
    bias = None if linear_bias is None else linear_bias.flatten().to(dtype)
    logits = _nn.linear(input.to(dtype), linear_weight.flatten(0, -2).to(dtype), bias)
    return cross_entropy(
        logits.unflatten(-1, linear_weight.shape[:-1]),
        target,
        None if weight is None else weight.to(dtype),
        ignore_index=-100 if ignore_index is None else ignore_index,
        reduction=reduction,
        label_smoothing=label_smoothing,
    ).to(input.dtype)
