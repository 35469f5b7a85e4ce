"""Clearing gradients, for modules and optimizers alike."""

from collections.abc import Iterable

from gotensor._C import Tensor
from gotensor._tensor.lists import together


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    """Drops each gradient, or fills it with zeros and cuts it from any graph that it is in."""
    if set_to_none:
        for parameter in parameters:
            parameter.grad = None
        return
    gradients = [gradient for parameter in parameters if (gradient := parameter.grad) is not None]
    for gradient in gradients:
        if gradient.grad_fn is not None:
            gradient.detach_()
    together(gradients, lambda: [each.requires_grad_(False).zero_() for each in gradients])
