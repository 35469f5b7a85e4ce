"""Automatic differentiation."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor
from gotensor.autograd import graph
from gotensor.autograd.function import Function
from gotensor.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from gotensor.autograd.variable import Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    _Tensors = Tensor | Iterable[Tensor]
    _Gradients = Tensor | Iterable[Tensor | None] | None

__all__ = [
    "Function",
    "Variable",
    "backward",
    "enable_grad",
    "grad",
    "graph",
    "inference_mode",
    "no_grad",
    "set_grad_enabled",
]


def _as_tuple(tensors: _Gradients) -> tuple[Any, ...]:
    if tensors is None:
        return ()
    return (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def _seeds(gradients: _Gradients, outputs: tuple[Tensor, ...]) -> tuple[Tensor | None, ...]:
    seeds = _as_tuple(gradients)
    for seed in seeds:
        if seed is not None and not isinstance(seed, Tensor):
            raise TypeError(f"a gradient must be a tensor or None, got {type(seed).__name__}")
    if gradients is not None and len(seeds) != len(outputs):
        raise RuntimeError(f"got {len(seeds)} gradients for {len(outputs)} outputs")
    return seeds


def backward(
    tensors: _Tensors,
    grad_tensors: _Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: _Gradients = None,
    inputs: _Tensors | None = None,
) -> None:
    """Add the tensors' gradients to the `grad` of each leaf that they depend on, or of the inputs.

    `grad_tensors`, once called `grad_variables`, holds the tensors' own gradients; a scalar's is 1
    by default. `create_graph` records the pass, so that it can be differentiated in turn.
    `retain_graph`, by default the same, keeps what is needed to run it again.
    """
    if grad_variables is not None and grad_tensors is not None:
        raise RuntimeError("grad_variables is the old name of grad_tensors: pass only one")
    outputs, wanted = _as_tuple(tensors), _as_tuple(inputs)
    if inputs is not None and not wanted:
        raise RuntimeError("inputs can't be empty")
    seeds = _seeds(grad_variables if grad_tensors is None else grad_tensors, outputs)
    retain = create_graph if retain_graph is None else retain_graph
    _C._backward(outputs, seeds, wanted, bool(retain), bool(create_graph))


def grad(
    outputs: _Tensors,
    inputs: _Tensors,
    grad_outputs: _Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor, ...]:
    """The gradients of the outputs with respect to the inputs. No `grad` attribute changes.

    The other arguments are as in `backward`. An input that the outputs don't depend on is an
    error, unless `allow_unused` makes its gradient None or `materialize_grads` makes it zeros.
    """
    if is_grads_batched:
        raise NotImplementedError("is_grads_batched=True is not supported")
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True can't go with allow_unused=False")
    outputs, inputs = _as_tuple(outputs), _as_tuple(inputs)
    retain = create_graph if retain_graph is None else retain_graph
    seeds = _seeds(grad_outputs, outputs)
    gradients = list(_C._gradients(outputs, seeds, inputs, bool(retain), bool(create_graph)))
    for i, tensor in enumerate(inputs):
        if gradients[i] is None and materialize_grads:
            gradients[i] = _C.zeros_like(tensor, requires_grad=bool(create_graph))
        elif gradients[i] is None and not allow_unused:
            raise RuntimeError(f"the outputs don't depend on input {i}: pass allow_unused=True")
    return tuple(gradients)
