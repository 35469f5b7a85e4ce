"""Clearing gradients, for modules and optimizers alike."""

from collections.abc import Iterable

from gotensor._C import Tensor


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    """Drops each gradient, or fills it with zeros and cuts it from any graph that it is in."""
    if set_to_none:
        for parameter in parameters:
            parameter.grad = None
        return
    for parameter in parameters:
        gradient = parameter.grad
        if gradient is not None:
            if gradient.grad_fn is not None:
                gradient.detach_()
            gradient.requires_grad_(False).zero_()
