"""Activations that choose between an operator's forms, or choose a dimension."""

import warnings
from typing import Any

import gotensor
from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Replaces negative elements with zero."""
    if is_overridden(input):
        return redirect(relu, locals())
    return _nn.relu_(input) if inplace else _nn.relu(input)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Holds elements between 0 and 6."""
    if is_overridden(input):
        return redirect(relu6, locals())
    return hardtanh(input, 0, 6, inplace)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Multiplies negative elements by negative_slope."""
    if is_overridden(input):
        return redirect(leaky_relu, locals())
    return (_nn.leaky_relu_ if inplace else _nn.leaky_relu)(input, negative_slope)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Replaces elements that aren't above threshold with value."""
    if is_overridden(input):
        return redirect(globals()["threshold"], locals())  # A parameter hides the name.
    return (_nn.threshold_ if inplace else _nn.threshold)(input, threshold, value)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Replaces each negative x with alpha * (exp(x) - 1)."""
    if is_overridden(input):
        return redirect(elu, locals())
    return (_nn.elu_ if inplace else _nn.elu)(input, alpha)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Replaces each negative x with alpha * (exp(x / alpha) - 1)."""
    if is_overridden(input):
        return redirect(celu, locals())
    return (_nn.celu_ if inplace else _nn.celu)(input, alpha)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """The scaled ELU that keeps a mean of 0 and a variance of 1."""
    if is_overridden(input):
        return redirect(selu, locals())
    return _nn.selu_(input) if inplace else _nn.selu(input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """x * sigmoid(x)."""
    if is_overridden(input):
        return redirect(silu, locals())
    return _nn.silu_(input) if inplace else _nn.silu(input)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * tanh(softplus(x))."""
    if is_overridden(input):
        return redirect(mish, locals())
    return _nn.mish_(input) if inplace else _nn.mish(input)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Holds elements between min_val and max_val."""
    if is_overridden(input):
        return redirect(hardtanh, locals())
    if min_val > max_val:
        raise ValueError(f"hardtanh: min_val {min_val} is greater than max_val {max_val}")
    if not input.is_floating_point():
        min_val, max_val = int(min_val), int(max_val)
        if input.dtype == gotensor.uint8 and min_val < 0:
            raise RuntimeError(f"hardtanh: uint8 can't hold the limit {min_val}")
    return (_nn.hardtanh_ if inplace else _nn.hardtanh)(input, min_val, max_val)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """x / 6 + 1/2, held between 0 and 1."""
    if is_overridden(input):
        return redirect(hardsigmoid, locals())
    return _nn.hardsigmoid_(input) if inplace else _nn.hardsigmoid(input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """x * hardsigmoid(x)."""
    if is_overridden(input):
        return redirect(hardswish, locals())
    return _nn.hardswish_(input) if inplace else _nn.hardswish(input)


def sigmoid(input: Tensor) -> Tensor:
    """1 / (1 + exp(-x))."""
    return input.sigmoid()


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return input.tanh()


def softsign(input: Tensor) -> Tensor:
    """x / (1 + |x|)."""
    if is_overridden(input):
        return redirect(softsign, locals())
    return input.div(input.abs().add(1))


def tanhshrink(input: Tensor) -> Tensor:
    """x - tanh(x)."""
    if is_overridden(input):
        return redirect(tanhshrink, locals())
    return input - input.tanh()


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along dim, times the sigmoid of the second."""
    if is_overridden(input):
        return redirect(glu, locals())
    return _nn.glu(input, dim)


def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """A leaky ReLU whose slopes are drawn from [lower, upper) in training, or else are the mean."""
    if is_overridden(input):
        return redirect(rrelu, locals())
    return (_nn.rrelu_ if inplace else _nn.rrelu)(input, lower, upper, training)


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None
) -> Tensor:
    """The exponentials along dim, scaled to sum to 1, after any conversion to dtype."""
    if is_overridden(input):
        return redirect(softmax, locals())
    return input.softmax(_implicit_dim(input, _stacklevel) if dim is None else dim, dtype)


def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None
) -> Tensor:
    """The softmax of the negated input."""
    if is_overridden(input):
        return redirect(softmin, locals())
    return softmax(input.neg(), dim, _stacklevel + 1, dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None
) -> Tensor:
    """The logarithm of softmax, without overflow."""
    if is_overridden(input):
        return redirect(log_softmax, locals())
    return input.log_softmax(_implicit_dim(input, _stacklevel) if dim is None else dim, dtype)


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable draw from the logits' distribution, nearer to one-hot the lower tau is.

    hard makes it one-hot, with the soft draw's gradient. eps is an old argument without effect.
    """
    if is_overridden(logits):
        return redirect(gumbel_softmax, locals())
    noise = -logits.new_empty(logits.shape).exponential_().log()
    soft = ((logits + noise) / tau).softmax(dim)
    if not hard:
        return soft
    one_hot = soft.new_zeros(soft.shape).scatter_(dim, soft.argmax(dim, keepdim=True), 1.0)
    return one_hot - soft.detach() + soft


def _implicit_dim(input: Tensor, stacklevel: int) -> int:
    """Returns the channel dimension: a vector or a 3-D image has no batch before it."""
    dim = 0 if input.dim() in (0, 1, 3) else 1
    warnings.warn(f"softmax without a dim guesses dim={dim}: pass one", stacklevel=stacklevel)
    return dim
