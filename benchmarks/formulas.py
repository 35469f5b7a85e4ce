"""Memory-bound formulas as programs write them by hand. Each takes the library as `T`."""

import math
from collections.abc import Callable
from typing import Any


def gelu(T: Any, x: Any) -> Any:
    """GPT-2's approximation."""
    return 0.5 * x * (1 + T.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def swiglu(T: Any, x: Any, y: Any) -> Any:
    """A gate, from the two halves of a residual sum."""
    gate, value = (x + y).chunk(2, -1)
    return gate * T.sigmoid(gate) * value


def rms_norm(T: Any, x: Any, weight: Any) -> Any:
    """As in Llama."""
    return weight * (x * T.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))


def layer_norm(T: Any, x: Any, weight: Any, bias: Any) -> Any:
    """As in the first BERT for PyTorch."""
    mean = x.mean(-1, keepdim=True)
    variance = (x - mean).pow(2).mean(-1, keepdim=True)
    return weight * ((x - mean) / T.sqrt(variance + 1e-12)) + bias


def masked_softmax(T: Any, x: Any, mask: Any) -> Any:
    """Of scaled scores."""
    scores = x * 0.125 + mask
    weights = (scores - scores.amax(-1, keepdim=True)).exp()
    return weights / weights.sum(-1, keepdim=True)


def rotary(T: Any, x: Any, cos: Any, sin: Any) -> Any:
    """Rotary position embeddings, on heads that a transpose has split off."""
    x, half = x.transpose(1, 2), x.shape[-1] // 2
    return x * cos + T.cat((-x[..., half:], x[..., :half]), -1) * sin


def huber(T: Any, x: Any, y: Any) -> Any:
    """A loss that is quadratic near 0."""
    error = (x - y).abs()
    return T.where(error < 1, 0.5 * error * error, error - 0.5).mean()


def divergence(T: Any, x: Any, y: Any) -> Any:
    """A variational autoencoder's, from means and log variances."""
    return -0.5 * T.sum(1 + y - x.pow(2) - y.exp())


def activated_product(T: Any, x: Any, weight: Any, bias: Any) -> Any:
    """A narrow layer on many points, as in a radiance field."""
    hidden = T.addmm(bias, x, weight)
    return hidden * T.sigmoid(1.702 * hidden)


def with_gradients(
    T: Any, formula: Callable[..., Any], seed: Any, *inputs: Any
) -> Callable[[], Any]:
    """A forward and a backward pass, which gives the first input's gradient."""
    leaves = [x.detach().requires_grad_() for x in inputs]
    return lambda: T.autograd.grad(formula(T, *leaves), leaves, seed)[0]
