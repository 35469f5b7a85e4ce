"""The gradients of convolutions, for programs that write their own backward passes."""

from collections.abc import Callable, Sequence

import gotensor
from gotensor._C import Tensor

__all__ = [
    "conv1d_input",
    "conv1d_weight",
    "conv2d_input",
    "conv2d_weight",
    "conv3d_input",
    "conv3d_weight",
]

_Sizes = int | Sequence[int]


def _transposed(
    linear: Callable[[Tensor], Tensor], size: Sequence[int], other: Tensor, grad_output: Tensor
) -> Tensor:
    """A linear function has the same gradient everywhere, so it is taken at zero."""
    record = gotensor.is_grad_enabled() and (other.requires_grad or grad_output.requires_grad)
    zeros = grad_output.new_zeros(tuple(size)).requires_grad_()
    with gotensor.enable_grad():
        (result,) = gotensor.autograd.grad(linear(zeros), zeros, grad_output, create_graph=record)
    return result


def _gradients(conv: Callable[..., Tensor]) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    def of_input(
        input_size: Sequence[int],
        weight: Tensor,
        grad_output: Tensor,
        stride: _Sizes = 1,
        padding: _Sizes = 0,
        dilation: _Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution's input."""
        options = None, stride, padding, dilation, groups
        return _transposed(lambda x: conv(x, weight, *options), input_size, weight, grad_output)

    def of_weight(
        input: Tensor,
        weight_size: Sequence[int],
        grad_output: Tensor,
        stride: _Sizes = 1,
        padding: _Sizes = 0,
        dilation: _Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution's weight."""
        options = None, stride, padding, dilation, groups
        return _transposed(lambda w: conv(input, w, *options), weight_size, input, grad_output)

    return of_input, of_weight


conv1d_input, conv1d_weight = _gradients(gotensor.conv1d)
conv2d_input, conv2d_weight = _gradients(gotensor.conv2d)
conv3d_input, conv3d_weight = _gradients(gotensor.conv3d)
