"""Loss functions.

Each reduces its elements' losses as reduction says: "mean", "sum" or "none". size_average and
reduce are the old way to say it, and win where they are given.
"""

import warnings

from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect
from gotensor.functional import broadcast_tensors


def resolve_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """Returns the reduction that a loss's three arguments for it ask for."""
    if size_average is None and reduce is None:
        if reduction in ("mean", "sum", "none"):
            return reduction
        if reduction != "elementwise_mean":
            raise ValueError(f"reduction is 'mean', 'sum' or 'none', got {reduction!r}")
        current = "mean"
    elif reduce is not None and not reduce:
        current = "none"
    else:
        current = "mean" if size_average is None or size_average else "sum"
    warnings.warn(
        f"this is an old way to choose a reduction: pass reduction={current!r}", stacklevel=3
    )
    return current


def reduce_losses(losses: Tensor, reduction: str) -> Tensor:
    """Applies a reduction that resolve_reduction returned."""
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute difference between input and target. weight has an entry for each element."""
    if is_overridden(input, target, weight):
        return redirect(l1_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    input, target = _broadcast("l1_loss", input, target)
    if weight is None:
        return _nn.l1_loss(input, target, reduction)
    _require_same_shape("l1_loss", input, "weight", weight)
    return _reduce_weighted(_nn.l1_loss(input, target, "none"), weight, reduction)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared difference between input and target. weight has an entry for each element."""
    if is_overridden(input, target, weight):
        return redirect(mse_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    input, target = _broadcast("mse_loss", input, target)
    if weight is None:
        return _nn.mse_loss(input, target, reduction)
    _require_same_shape("mse_loss", input, "weight", weight)
    return _reduce_weighted(_nn.mse_loss(input, target, "none"), weight, reduction)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """A loss that is quadratic in differences below beta, and linear in greater ones."""
    if is_overridden(input, target):
        return redirect(smooth_l1_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    input, target = _broadcast("smooth_l1_loss", input, target)
    return _nn.smooth_l1_loss(input, target, reduction, beta)


def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Half the squared difference, continued as a straight line above delta."""
    if is_overridden(input, target, weight):
        return redirect(huber_loss, locals())
    reduction = resolve_reduction(None, None, reduction)
    input, target = _broadcast("huber_loss", input, target)
    if weight is None:
        return _nn.huber_loss(input, target, reduction, delta)
    _require_same_shape("huber_loss", input, "weight", weight)
    return reduce_losses(_nn.huber_loss(input, target, "none", delta) * weight, reduction)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The binary cross-entropy of probabilities."""
    if is_overridden(input, target, weight):
        return redirect(binary_cross_entropy, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.binary_cross_entropy(input, target, weight, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """The binary cross-entropy of logits. pos_weight scales the loss of positive targets."""
    if is_overridden(input, target, weight, pos_weight):
        return redirect(binary_cross_entropy_with_logits, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.binary_cross_entropy_with_logits(input, target, weight, pos_weight, reduction)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-probability of the target class. weight has an entry for each class."""
    if is_overridden(input, target, weight):
        return redirect(nll_loss, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.nll_loss(input, target, weight, reduction, ignore_index)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross-entropy of logits against class indices or class probabilities.

    label_smoothing is the share of each target that is spread evenly over the classes.
    """
    if is_overridden(input, target, weight):
        return redirect(cross_entropy, locals())
    reduction = resolve_reduction(size_average, reduce, reduction)
    return _nn.cross_entropy(input, target, weight, reduction, ignore_index, label_smoothing)


def _broadcast(loss: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    if input.shape == target.shape:
        return input, target
    # A column against a row compares every pair, and still trains, badly.
    warnings.warn(
        f"{loss}: the input has shape {list(input.shape)} but the target {list(target.shape)}, "
        "so they are broadcast, which is seldom meant",
        stacklevel=3,
    )
    input, target = broadcast_tensors(input, target)
    return input, target


def _require_same_shape(loss: str, input: Tensor, name: str, other: Tensor) -> None:
    if input.shape != other.shape:
        raise ValueError(
            f"{loss}: {name} must have the input's shape {list(input.shape)}, "
            f"got {list(other.shape)}"
        )


def _reduce_weighted(losses: Tensor, weight: Tensor, reduction: str) -> Tensor:
    weighted = losses.mul(weight)
    if reduction == "none":
        return weighted
    return weighted.sum() if reduction == "sum" else weighted.sum().div(weight.sum())
