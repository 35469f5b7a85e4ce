"""Resilient backpropagation."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, step_counter
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["Rprop", "rprop"]


class Rprop(ElementwiseOptimizer):
    """Steps by the gradient's sign. A step grows while that holds, and shrinks when it turns."""

    _newer_options_: ClassVar[dict[str, Any]] = {"capturable": False}

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Rprop: etas are a factor in (0, 1) and one above 1, got {etas}")
        defaults = {
            "lr": lr,
            "etas": etas,
            "step_sizes": step_sizes,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _update_(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = step_counter()
            state["prev"] = gotensor.zeros_like(parameter)
            state["step_size"] = gotensor.full_like(parameter, options.lr)
        state["step"].add_(1)
        shrink, grow = options.etas

        agreement = gradient * state["prev"].clone()
        turned = agreement < 0
        factor = gotensor.ones_like(parameter).masked_fill_(agreement > 0, grow)
        size = state["step_size"].mul_(factor.masked_fill_(turned, shrink))
        size.clamp_(*options.step_sizes)
        # After a turn the element rests for a step.
        signs = state["prev"].copy_(gradient.masked_fill(turned, 0)).sign()
        parameter.addcmul_(signs, size, value=-1)


def rprop(
    params: list[Tensor],
    grads: list[Tensor],
    prevs: list[Tensor],
    step_sizes: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    capturable: bool = False,
    maximize: bool = False,
    differentiable: bool = False,
    has_complex: bool = False,
    *,
    step_size_min: float,
    step_size_max: float,
    etaminus: float,
    etaplus: float,
) -> None:
    """One update of `Rprop`, with state that the caller keeps."""
    states: States = {"prev": prevs, "step_size": step_sizes, "step": state_steps}
    update(
        Rprop,
        params,
        grads,
        states,
        maximize=maximize,
        step_sizes=(step_size_min, step_size_max),
        etas=(etaminus, etaplus),
    )
