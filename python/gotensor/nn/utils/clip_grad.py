"""Limiting gradients in place, between backward and an optimizer's step."""

import warnings
from collections.abc import Iterable

import gotensor
from gotensor._C import Tensor

__all__ = ["clip_grad_norm", "clip_grad_norm_", "clip_grad_value_"]


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients down until, as one vector, their norm is at most max_norm.

    It returns the norm that they had. foreach picks among PyTorch's implementations, and has no
    effect here.
    """
    gradients = _gradients(parameters)
    if not gradients:
        return gotensor.tensor(0.0)
    order, device = float(norm_type), gradients[0].device
    with gotensor.no_grad():
        total = gotensor.stack([part.norm(order).to(device) for part in gradients]).norm(order)
        if error_if_nonfinite and not total.isfinite():
            raise RuntimeError(f"clip_grad_norm_: the gradients' norm is {total.item()}")
        # The factor stays a tensor: to look at it would wait for a GPU.
        factor = total.add(1e-6).reciprocal_().mul_(float(max_norm)).clamp_max_(1)
        for gradient in gradients:
            gradient.mul_(factor.to(gradient.device))
    return total


def clip_grad_norm(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The old name of clip_grad_norm_."""
    warnings.warn("clip_grad_norm is now clip_grad_norm_", FutureWarning, stacklevel=2)
    return clip_grad_norm_(parameters, max_norm, norm_type, error_if_nonfinite, foreach)


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Holds every element of the gradients within clip_value of zero."""
    limit = float(clip_value)
    with gotensor.no_grad():
        for gradient in _gradients(parameters):
            gradient.clamp_(-limit, limit)


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    tensors = [parameters] if isinstance(parameters, Tensor) else parameters
    return [gradient for tensor in tensors if (gradient := tensor.grad) is not None]
