"""One update by an optimizer's class, with state that the caller keeps in lists."""

from types import SimpleNamespace
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, number

# A list for each key of a parameter's state, or None for a key that isn't in use.
States = dict[str, list[Any] | None]


def _real(value: Any) -> Any:
    is_complex = isinstance(value, Tensor) and value.is_complex()
    return gotensor.view_as_real(value.resolve_conj()) if is_complex else value


def update(
    cls: type[ElementwiseOptimizer],
    params: list[Tensor],
    grads: list[Tensor],
    states: States,
    *,
    maximize: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    **options: Any,
) -> None:
    lists = {key: values for key, values in states.items() if values is not None}
    for name, values in {"grads": grads, **lists}.items():
        if len(values) != len(params):
            raise RuntimeError(f"got {len(params)} parameters, but {len(values)} of {name}")
    if not all(isinstance(step, Tensor) for step in lists.get("step", ())):
        raise RuntimeError("state_steps must be tensors of one element")
    if found_inf is not None and found_inf.item():
        return
    if grad_scale is not None:
        grads = [grad.div_(grad_scale) for grad in grads]
    parameters = [_real(parameter) for parameter in params]
    given = [{key: _real(each[i]) for key, each in lists.items()} for i in range(len(params))]
    optimizer: Any = object.__new__(cls)
    optimizer.state = {p: dict(state) for p, state in zip(parameters, given, strict=True)}
    options["lr"] = number(options.get("lr", 0))
    gradients = [_real(grad.neg() if maximize else grad) for grad in grads]
    optimizer._update_all_(parameters, gradients, SimpleNamespace(differentiable=False, **options))
    # An update may replace a tensor of the state, where the caller looks for a write to it.
    for i, parameter in enumerate(parameters):
        for key, old in given[i].items():
            new = optimizer.state[parameter][key]
            if old is None and new is not None:
                lists[key][i] = gotensor.view_as_complex(new) if params[i].is_complex() else new
            elif new is not old:
                old.copy_(new)
