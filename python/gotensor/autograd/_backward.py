"""Starts backward passes: `backward` and `grad`."""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import is_any_overridden, redirect
from gotensor._transforms.levels import VMAP, Level
from gotensor.autograd import _passes
from gotensor.autograd.grad_mode import set_grad_enabled
from gotensor.autograd.graph import GradientEdge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    _Tensors = Tensor | GradientEdge | Iterable[Tensor | GradientEdge]
    _Inputs = _Tensors | dict[str, Tensor]
    _Gradients = Tensor | Iterable[Tensor | None] | None


def _as_tuple(tensors: _Gradients | _Inputs) -> tuple[Any, ...]:
    if tensors is None:
        return ()
    if isinstance(tensors, dict):
        return tuple(tensors.values())
    return (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def _ends(ends: _Inputs | None) -> tuple[Any, ...]:
    """A pass's outputs or inputs, with a tensor standing in for each edge."""
    if isinstance(ends, Tensor):
        return (ends,)
    each = (ends,) if isinstance(ends, GradientEdge) else _as_tuple(ends)
    return tuple([_C._edge_stand_in(*x[:2]) if isinstance(x, GradientEdge) else x for x in each])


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
    inputs: _Inputs | None = None,
) -> None:
    """Add the tensors' gradients to the `grad` of each leaf that they depend on, or of the inputs.

    `grad_tensors`, once called `grad_variables`, holds the tensors' own gradients; a scalar's is 1
    by default. `create_graph` records the pass, so that it can be differentiated in turn.
    `retain_graph`, by default the same, keeps what is needed to run it again.
    """
    if is_any_overridden(tensors, inputs):
        return redirect(backward, locals())
    if grad_variables is not None and grad_tensors is not None:
        raise RuntimeError("grad_variables is the old name of grad_tensors: pass only one")
    outputs = (tensors,) if type(tensors) is Tensor else _ends(tensors)
    wanted = () if inputs is None else _ends(inputs)
    if inputs is not None and not wanted:
        raise RuntimeError("inputs can't be empty")
    given = grad_variables if grad_tensors is None else grad_tensors
    seeds = () if given is None else _seeds(given, outputs)
    retain = create_graph if retain_graph is None else retain_graph
    _passes.run(_C._backward, outputs, seeds, wanted, bool(retain), bool(create_graph))


def grad(
    outputs: _Tensors,
    inputs: _Inputs,
    grad_outputs: _Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> Any:
    """The gradients of the outputs with respect to the inputs. No `grad` attribute changes.

    The other arguments are as in `backward`. An input that the outputs don't depend on is an
    error, unless `allow_unused` makes its gradient None or `materialize_grads` makes it zeros.
    With `is_grads_batched`, the pass is mapped over the first dimension of
    `grad_outputs`, as by `vmap`. The gradients come as a tuple, or as a dict for a dict.
    """
    if is_any_overridden(outputs, inputs):
        return redirect(grad, locals())
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True can't go with allow_unused=False")
    names = list(inputs) if isinstance(inputs, dict) else None
    outputs, inputs = _ends(outputs), _ends(inputs)
    retain = create_graph if retain_graph is None else retain_graph
    seeds = _seeds(grad_outputs, outputs)
    walk = _batched_gradients if is_grads_batched else _C._gradients
    gradients = list(_passes.run(walk, outputs, seeds, inputs, bool(retain), bool(create_graph)))
    for i, tensor in enumerate(inputs):
        if gradients[i] is None and materialize_grads:
            gradients[i] = _C.zeros_like(tensor, requires_grad=bool(create_graph))
        elif gradients[i] is None and not allow_unused:
            raise RuntimeError(f"the outputs don't depend on input {i}: pass allow_unused=True")
    return tuple(gradients) if names is None else dict(zip(names, gradients, strict=True))


def _batched_gradients(
    outputs: tuple[Tensor, ...],
    seeds: tuple[Any, ...],
    inputs: tuple[Tensor, ...],
    retain_graph: bool,
    create_graph: bool,
) -> list[Tensor | None]:
    sizes = {0 if seed is None or seed.dim() == 0 else len(seed) for seed in seeds}
    if len(sizes) != 1 or 0 in sizes:
        raise RuntimeError("is_grads_batched needs grad_outputs with one nonzero first size")
    count = sizes.pop()
    try:
        with Level(VMAP, count, "same") as level:
            rows = [level.wrap(seed) for seed in seeds]
            found = _C._gradients(outputs, rows, inputs, True, create_graph)
            with set_grad_enabled(create_graph):
                return [None if each is None else level.batch(each) for each in found]
    except RuntimeError:
        # A step that vmap can't batch, as one that calls NumPy. A real fault is raised again below.
        pass
    with set_grad_enabled(create_graph):
        passes = [
            _C._gradients(outputs, row, inputs, retain_graph or i < count - 1, create_graph)
            for i, row in enumerate(zip(*seeds, strict=True))
        ]
        return [None if each[0] is None else _C.stack(each) for each in zip(*passes, strict=True)]
