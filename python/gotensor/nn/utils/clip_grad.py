"""Limiting gradients in place, between backward and an optimizer's step."""

import warnings
from collections.abc import Iterable

import gotensor
from gotensor._C import Tensor
from gotensor._tensor.lists import norms, together

__all__ = [
    "clip_grad_norm",
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "get_total_norm",
]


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
    total = get_total_norm(gradients, norm_type, error_if_nonfinite)
    _scale(gradients, max_norm, total)
    return total


def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Returns the norm of the tensors as one vector."""
    parts = [tensors] if isinstance(tensors, Tensor) else list(tensors)
    if not parts:
        return gotensor.tensor(0.0)
    order = float(norm_type)
    with gotensor.no_grad():
        total = norms(parts, order).norm(order)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"the total norm is {total.item()}, and error_if_nonfinite is set")
    return total


def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    total_norm: Tensor,
    foreach: bool | None = None,
) -> None:
    """As clip_grad_norm_, for gradients whose norm is known."""
    _scale(_gradients(parameters), max_norm, total_norm)


def _scale(gradients: list[Tensor], max_norm: float, total: Tensor) -> None:
    with gotensor.no_grad():
        # The factor stays a tensor: to look at it would wait for a GPU.
        factor = total.add(1e-6).reciprocal_().mul_(float(max_norm)).clamp_max_(1)
        together(gradients, lambda: [each.mul_(factor.to(each.device)) for each in gradients])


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
    limit, gradients = float(clip_value), _gradients(parameters)
    with gotensor.no_grad():
        together(gradients, lambda: [each.clamp_(-limit, limit) for each in gradients])


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    tensors = [parameters] if isinstance(parameters, Tensor) else parameters
    return [gradient for tensor in tensors if (gradient := tensor.grad) is not None]
