"""Dropout of single elements, and of whole channels."""

import warnings

import gotensor
from gotensor._C import Tensor
from gotensor._tensor.overriding import is_overridden, redirect


def check_probability(p: float) -> None:
    """Raises ValueError unless p is a probability."""
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p must be between 0 and 1, got {p}")


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """While training, zeroes each element with probability p and divides the rest by 1 - p."""
    if is_overridden(input):
        return redirect(dropout, locals())
    check_probability(p)
    return (gotensor.dropout_ if inplace else gotensor.dropout)(input, p, training)


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of ([batch,] channels, length)."""
    if is_overridden(input):
        return redirect(dropout1d, locals())
    if input.dim() not in (2, 3):
        raise RuntimeError(f"dropout1d: expected 2 or 3 dimensions, got {input.dim()}")
    return _drop_channels(input, p, training, inplace, batched=input.dim() == 3)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of (batch, channels, height, width)."""
    if is_overridden(input):
        return redirect(dropout2d, locals())
    if input.dim() != 4:
        message = f"dropout2d: got {input.dim()} dimensions, not 4; the second is taken as channels"
        warnings.warn(message, stacklevel=2)
    return _drop_channels(input, p, training, inplace, batched=True)


def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of ([batch,] channels, depth, height, width)."""
    if is_overridden(input):
        return redirect(dropout3d, locals())
    if input.dim() not in (4, 5):
        message = f"dropout3d: got {input.dim()} dimensions, not 4 or 5; the first is channels"
        warnings.warn(message, stacklevel=2)
    return _drop_channels(input, p, training, inplace, batched=input.dim() == 5)


def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Dropout for SELU networks, which keeps the mean and the variance."""
    if is_overridden(input):
        return redirect(alpha_dropout, locals())
    check_probability(p)
    return (gotensor.alpha_dropout_ if inplace else gotensor.alpha_dropout)(input, p, training)


def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Alpha dropout of whole channels of (batch, channels, ...)."""
    if is_overridden(input):
        return redirect(feature_alpha_dropout, locals())
    check_probability(p)
    drop = gotensor.feature_alpha_dropout_ if inplace else gotensor.feature_alpha_dropout
    return drop(input, p, training)


def _drop_channels(input: Tensor, p: float, training: bool, inplace: bool, batched: bool) -> Tensor:
    check_probability(p)
    batch = input if batched else input.unsqueeze(0)
    if inplace:
        gotensor.feature_dropout_(batch, p, training)
        return input
    output = gotensor.feature_dropout(batch, p, training)
    return output if batched else output.squeeze(0)
