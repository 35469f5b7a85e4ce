"""The old arguments of a backward pass, and `reinforce`."""

from collections.abc import Callable
from typing import Any

import gotensor
from gotensor import autograd, distributions
from gotensor._C import Tensor
from gotensor.autograd._backward import _as_tuple
from gotensor.legacy import _draws
from gotensor.legacy._rules import BOTH, Function, Notes, renamed, rule
from gotensor.legacy._variables import Volatile

# For each random sample that depends on a leaf, a function from it to its log-probability.
_log_probabilities: Notes[Callable[[Tensor], Tensor]] = Notes()
_rewards: Notes[Tensor | float] = Notes()


def _roots(outputs: Any, gradients: Any) -> tuple[list[Tensor], list[Any]]:
    """Where a pass starts, and with which gradients."""
    roots = [_root(output) for output in _as_tuple(outputs)]
    seeds = [None] * len(roots) if gradients is None else list(_as_tuple(gradients))
    for i, (root, seed) in enumerate(zip(roots, seeds, strict=False)):
        if isinstance(seed, Tensor) and root.numel() == seed.numel() == 1:
            seeds[i] = seed.reshape(root.shape)
    return roots, seeds


def _root(output: Tensor) -> Tensor:
    if type(output) is Volatile:
        raise RuntimeError("a result of a volatile Variable has no gradient: set volatile=False")
    reward, log_probability = _rewards.get(output), _log_probabilities.get(output)
    if reward is None or log_probability is None:
        return output
    terms = log_probability(output)
    if isinstance(reward, Tensor):
        reward = reward.reshape(terms.shape if reward.numel() > 1 else ()).to(terms)
    return -(terms * reward).sum()


def _options(kwargs: dict[str, Any]) -> dict[str, Any]:
    return renamed(kwargs, "retain_variables", "retain_graph")


@rule(Tensor, "backward")
def _backward(modern: Function, self: Any, gradient: Any = None, *args: Any, **kwargs: Any) -> None:
    (root,), seeds = _roots(self, gradient)
    modern(root, seeds, *args, **_options(kwargs))


@rule(autograd, "backward")
def _backward_from_all(modern: Function, *args: Any, **kwargs: Any) -> None:
    def run(tensors: Any, grad_tensors: Any = None, *args: Any, **kwargs: Any) -> None:
        modern(*_roots(tensors, grad_tensors), *args, **kwargs)

    kwargs = renamed(renamed(kwargs, "variables", "tensors"), "grad_variables", "grad_tensors")
    run(*args, **_options(kwargs))


@rule(autograd, "grad")
def _grad(
    modern: Function, outputs: Any, inputs: Any, grad_outputs: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if not kwargs.get("is_grads_batched"):
        outputs, grad_outputs = _roots(outputs, grad_outputs)
    return modern(outputs, inputs, grad_outputs, *args, **_options(kwargs))


def _drawn(sample: Tensor, log_probability: Callable[[Tensor], Tensor], *sources: Any) -> Tensor:
    if gotensor.is_grad_enabled() and any(getattr(s, "requires_grad", False) for s in sources):
        _log_probabilities[sample] = lambda sample: log_probability(sample.detach())
    return sample


@rule(BOTH, "multinomial")
def _multinomial(
    modern: Function, input: Tensor, num_samples: int = 1, *args: Any, **kwargs: Any
) -> Tensor:
    def log_probability(sample: Tensor) -> Tensor:
        return (input.gather(-1, sample) / input.sum(-1, keepdim=True)).log()

    return _drawn(
        _draws.multinomial(modern, input, num_samples, *args, **kwargs), log_probability, input
    )


@rule(BOTH, "bernoulli")
def _bernoulli(modern: Function, input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    def log_probability(sample: Tensor) -> Tensor:
        return gotensor.where(sample.bool(), input, 1 - input).log()

    return _drawn(modern(input, *args, **kwargs), log_probability, input)


@rule(gotensor, "normal")
def _normal(modern: Function, *args: Any, **kwargs: Any) -> Tensor:
    def draw(mean: Any = 0.0, std: Any = 1.0, *args: Any, **kwargs: Any) -> Tensor:
        def log_probability(sample: Tensor) -> Tensor:
            return distributions.Normal(mean, std).log_prob(sample)

        return _drawn(_draws.normal(modern, mean, std, *args, **kwargs), log_probability, mean, std)

    return draw(*args, **renamed(kwargs, "means", "mean"))


def _reinforce(self: Tensor, reward: Tensor | float) -> None:
    """Have a pass from this sample raise its probability in proportion to a reward."""
    if _log_probabilities.get(self) is None:
        raise RuntimeError(
            "reinforce needs the result of multinomial, bernoulli or normal, "
            "drawn from tensors that require grad"
        )
    _rewards[self] = reward.detach() if isinstance(reward, Tensor) else float(reward)


Tensor.reinforce = _reinforce  # type: ignore[attr-defined]
