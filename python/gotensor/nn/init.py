"""Functions that give a tensor its first values, in place and unseen by autograd.

Each returns the tensor, and draws from the generator in PyTorch's order.
"""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor._tensor.overriding import is_overridden, redirect

__all__ = [
    "calculate_gain",
    "constant",
    "constant_",
    "dirac",
    "dirac_",
    "eye",
    "eye_",
    "kaiming_normal",
    "kaiming_normal_",
    "kaiming_uniform",
    "kaiming_uniform_",
    "normal",
    "normal_",
    "ones_",
    "orthogonal",
    "orthogonal_",
    "sparse",
    "sparse_",
    "trunc_normal_",
    "uniform",
    "uniform_",
    "xavier_normal",
    "xavier_normal_",
    "xavier_uniform",
    "xavier_uniform_",
    "zeros_",
]

_GAINS = {
    **{f"{layer}{rank}d": 1 for layer in ("conv", "conv_transpose") for rank in (1, 2, 3)},
    "linear": 1,
    "sigmoid": 1,
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}

# The share of a normal distribution within the bounds above which trunc_normal_ draws from it.
_WIDE_INTERVAL = 0.3


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Returns the factor on a weight's deviation that makes up for an activation after it.

    param is the slope of "leaky_relu".
    """
    if nonlinearity in _GAINS:
        return _GAINS[nonlinearity]
    if nonlinearity != "leaky_relu":
        known = ", ".join([*_GAINS, "leaky_relu"])
        raise ValueError(f"calculate_gain: expected one of {known}, got {nonlinearity!r}")
    slope = 0.01 if param is None else param
    if isinstance(slope, bool) or not isinstance(slope, int | float):
        raise ValueError(f"calculate_gain: the slope is a number, got {slope!r}")
    return math.sqrt(2 / (1 + slope**2))


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fills with one value."""
    if is_overridden(tensor):
        return redirect(constant_, locals(), by_name=True)
    with gotensor.no_grad():
        return tensor.fill_(val)


def zeros_(tensor: Tensor) -> Tensor:
    """Fills with zeros."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Fills with ones."""
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    """Makes a matrix the identity."""
    _require_matrix("eye_", tensor)
    with gotensor.no_grad():
        tensor.zero_().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Makes a convolution's weight pass on as many channels of each group unchanged as it can."""
    if tensor.dim() not in (3, 4, 5):
        raise ValueError(f"dirac_: expected 3, 4 or 5 dimensions, got {tensor.dim()}")
    if len(tensor) % groups:
        raise ValueError(f"dirac_: {groups} groups don't divide {len(tensor)} output channels")
    centre = (size // 2 for size in tensor.shape[2:])
    with gotensor.no_grad():
        for group in tensor.zero_()[(..., *centre)].chunk(groups):
            eye_(group)
    return tensor


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Any = None) -> Tensor:
    """Draws evenly from [a, b)."""
    if is_overridden(tensor):
        return redirect(uniform_, locals(), by_name=True)
    with gotensor.no_grad():
        return tensor.uniform_(a, b, generator=generator)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> Tensor:
    """Draws from a normal distribution."""
    if is_overridden(tensor):
        return redirect(normal_, locals(), by_name=True)
    with gotensor.no_grad():
        return tensor.normal_(mean, std, generator=generator)


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Any = None,
) -> Tensor:
    """Draws from the part of a normal distribution that lies between a and b."""
    if tensor.is_meta:
        return tensor
    if not mean - 2 * std <= b or not a <= mean + 2 * std:
        message = f"trunc_normal_: [{a}, {b}] is more than two deviations from the mean {mean}"
        warnings.warn(message, stacklevel=2)
    share = (math.erf((b - mean) / std / 2**0.5) - math.erf((a - mean) / std / 2**0.5)) / 2

    def from_normal() -> tuple[Tensor, Tensor]:
        draws = gotensor.empty_like(tensor).normal_(mean, std, generator=generator)
        return draws, draws.lt(a).logical_or(draws.gt(b))

    def from_uniform() -> tuple[Tensor, Tensor]:
        # Few normal draws would land in the interval. Draw evenly within it instead, and keep
        # each with the ratio of its density to the greatest there.
        draws = gotensor.empty_like(tensor).uniform_(a, b, generator=generator)
        chances = gotensor.empty_like(tensor).uniform_(generator=generator)
        nearest = (min(max(mean, a), b) - mean) / std
        log_ratio = draws.sub(mean).div_(std).square_().sub_(nearest**2).mul_(-0.5)
        return draws, chances.log_().gt(log_ratio)

    propose = from_normal if share > _WIDE_INTERVAL else from_uniform
    values, wanted = propose()
    while wanted.any():
        draws, rejected = propose()
        values = gotensor.where(wanted, draws, values)
        wanted.logical_and_(rejected)
    with gotensor.no_grad():
        return tensor.copy_(values)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    """Draws evenly, with the deviation gain * sqrt(2 / (fan in + fan out))."""
    bound = math.sqrt(3) * _xavier_deviation(tensor, gain)
    return uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    """Draws normally, with the deviation gain * sqrt(2 / (fan in + fan out))."""
    return normal_(tensor, 0, _xavier_deviation(tensor, gain), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> Tensor:
    """Draws evenly, with the deviation calculate_gain(nonlinearity, a) / sqrt(fan).

    mode picks the fan: "fan_in" keeps the scale of outputs, and "fan_out" that of gradients.
    """
    if is_overridden(tensor):
        return redirect(kaiming_uniform_, locals(), by_name=True)
    bound = math.sqrt(3) * _kaiming_deviation(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> Tensor:
    """Draws normally, with kaiming_uniform_'s deviation."""
    return normal_(tensor, 0, _kaiming_deviation(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Any = None) -> Tensor:
    """Draws orthonormal rows, or columns if those are fewer, times gain.

    The dimensions after the first count as one.
    """
    if tensor.dim() < 2:
        raise ValueError(f"orthogonal_: expected 2 or more dimensions, got {tensor.dim()}")
    if tensor.numel() == 0 or tensor.is_meta:
        return tensor
    drawn = tensor.new_empty(tensor.shape).normal_(generator=generator).flatten(1)
    wide = drawn.size(0) < drawn.size(1)
    q, r = gotensor.linalg.qr(drawn.t() if wide else drawn)
    # With these signs, every orthogonal matrix is equally likely.
    q = q * r.diagonal().sign()
    with gotensor.no_grad():
        return tensor.copy_((q.t() if wide else q).reshape(tensor.shape) * gain)


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Any = None) -> Tensor:
    """Draws a matrix normally, and then zeroes the share sparsity of each column at random.

    As in PyTorch, the default generator picks the zeros.
    """
    _require_matrix("sparse_", tensor)
    rows = len(tensor)
    with gotensor.no_grad():
        for column in tensor.normal_(0, std, generator=generator).unbind(1):
            column[gotensor.randperm(rows)[: math.ceil(sparsity * rows)]] = 0
    return tensor


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """Returns how many inputs reach an output through a weight, and outputs an input."""
    if tensor.dim() < 2:
        raise ValueError(f"a weight needs 2 dimensions or more to have fans, got {tensor.dim()}")
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"mode is 'fan_in' or 'fan_out', got {mode!r}")
    fan_in, fan_out = _calculate_fan_in_and_fan_out(tensor)
    return fan_in if mode.lower() == "fan_in" else fan_out


def _xavier_deviation(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def _kaiming_deviation(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    if tensor.numel() == 0:
        warnings.warn(f"a weight of shape {list(tensor.shape)} has nothing to fill", stacklevel=3)
        return 0
    return calculate_gain(nonlinearity, slope) / math.sqrt(_calculate_correct_fan(tensor, mode))


def _no_grad_normal_(tensor: Tensor, mean: float, std: float) -> Tensor:
    return normal_(tensor, mean, std)


def _no_grad_uniform_(tensor: Tensor, a: float, b: float) -> Tensor:
    return uniform_(tensor, a, b)


_no_grad_trunc_normal_ = trunc_normal_


def _reset_affine(weight: Tensor, bias: Tensor | None) -> None:
    """Draws a layer's weight and then its bias evenly from within 1 / sqrt(fan in) of zero."""
    # This slope gives that bound, rounded as PyTorch's is.
    kaiming_uniform_(weight, a=math.sqrt(5))
    if bias is not None:
        fan_in = _calculate_correct_fan(weight, "fan_in")
        bound = 1 / math.sqrt(fan_in) if fan_in else 0
        uniform_(bias, -bound, bound)


def _require_matrix(name: str, tensor: Tensor) -> None:
    if tensor.dim() != 2:
        raise ValueError(f"{name}: expected a matrix, got {tensor.dim()} dimensions")


def _old_name(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    name = function.__name__.removesuffix("_")

    @functools.wraps(function)
    def renamed(*args: Any, **kwargs: Any) -> Tensor:
        warnings.warn(f"nn.init.{name} is now nn.init.{name}_", FutureWarning, stacklevel=2)
        return function(*args, **kwargs)

    renamed.__name__ = renamed.__qualname__ = name
    return renamed


constant = _old_name(constant_)
dirac = _old_name(dirac_)
eye = _old_name(eye_)
kaiming_normal = _old_name(kaiming_normal_)
kaiming_uniform = _old_name(kaiming_uniform_)
normal = _old_name(normal_)
orthogonal = _old_name(orthogonal_)
sparse = _old_name(sparse_)
uniform = _old_name(uniform_)
xavier_normal = _old_name(xavier_normal_)
xavier_uniform = _old_name(xavier_uniform_)
