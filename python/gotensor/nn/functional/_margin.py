"""Losses that ask for a margin. They choose their reduction as the other losses do."""

from collections.abc import Callable

import gotensor
from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect
from gotensor.nn.functional._loss import reduce_losses, resolve_reduction


def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """log(1 + exp(-target * input)), for targets of 1 and -1."""
    if is_overridden(input, target):
        return redirect(soft_margin_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.soft_margin_loss(input, target, reduction)


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin - target * (input1 - input2)), for targets of 1 and -1."""
    if is_overridden(input1, input2, target):
        return redirect(margin_ranking_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.margin_ranking_loss(input1, input2, target, margin, reduction)


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The input where the target is 1, and max(0, margin - input) where it is -1."""
    if is_overridden(input, target):
        return redirect(hinge_embedding_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.hinge_embedding_loss(input, target, margin, reduction)


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 - cosine where the target is 1, and max(0, cosine - margin) where it is -1."""
    if is_overridden(input1, input2, target):
        return redirect(cosine_embedding_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.cosine_embedding_loss(input1, input2, target, margin, reduction)


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The sum of max(0, margin - target's score + another's) ** p, over the number of classes."""
    if is_overridden(input, target, weight):
        return redirect(multi_margin_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.multi_margin_loss(input, target, p, margin, weight, reduction)


def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The multi-class hinge loss for the classes in each row of target before its first -1."""
    if is_overridden(input, target):
        return redirect(multilabel_margin_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.multilabel_margin_loss(input, target, reduction)


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The mean over the classes of the binary cross-entropy of logits."""
    if is_overridden(input, target, weight):
        return redirect(multilabel_soft_margin_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    losses = -(target * _nn.logsigmoid(input) + (1 - target) * _nn.logsigmoid(-input))
    losses = losses if weight is None else losses * weight
    return reduce_losses(losses.sum(input.dim() - 1) / input.size(-1), reduction)


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin + the anchor's distance to the positive - its distance to the negative).

    With swap, the positive's distance to the negative counts instead if it is less.
    """
    if is_overridden(anchor, positive, negative):
        return redirect(triplet_margin_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    _require_positive(margin)
    return _nn.triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, reduction)


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """triplet_margin_loss with any distance, by default the Euclidean one."""
    if is_overridden(anchor, positive, negative):
        return redirect(triplet_margin_with_distance_loss, locals())
    reduction = resolve_reduction(None, None, reduction)
    _require_positive(margin)
    if not anchor.dim() == positive.dim() == negative.dim():
        shapes = ", ".join(str(list(t.shape)) for t in (anchor, positive, negative))
        raise RuntimeError(f"triplet loss: expected tensors of one rank, got shapes {shapes}")
    distance = _nn.pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = gotensor.minimum(far, distance(positive, negative))
    return reduce_losses((margin + near - far).clamp_min(0), reduction)


def _require_positive(margin: float) -> None:
    if margin <= 0:
        raise ValueError(f"triplet loss: margin must be positive, got {margin}")
