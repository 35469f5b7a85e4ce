"""Averaged stochastic gradient descent."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, number, penalised, step_counter
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["ASGD", "asgd"]


class ASGD(ElementwiseOptimizer):
    """Descends at a falling rate, and keeps in "ax" the mean of the values after step t0."""

    _newer_options_: ClassVar[dict[str, Any]] = {"capturable": False}

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "lambd": lambd,
            "alpha": alpha,
            "t0": t0,
            "weight_decay": weight_decay,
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
            state["eta"], state["mu"] = step_counter(options.lr), step_counter(1)
            state["ax"] = gotensor.zeros_like(parameter)
        steps = state["step"].add_(1).item()
        rate, share = number(state["eta"]), number(state["mu"])

        gradient = penalised(parameter, gradient, options)
        parameter.mul_(1 - options.lambd * rate).add_(gradient, alpha=-rate)
        state["ax"].lerp_(parameter, share)
        slowdown = (1 + options.lambd * options.lr * steps) ** options.alpha
        state["eta"] = step_counter(options.lr / slowdown)
        state["mu"] = step_counter(1 / max(1, steps - options.t0))


def asgd(
    params: list[Tensor],
    grads: list[Tensor],
    axs: list[Tensor],
    mus: list[Tensor],
    etas: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    maximize: bool = False,
    differentiable: bool = False,
    capturable: bool = False,
    has_complex: bool = False,
    *,
    lambd: float,
    lr: float | Tensor,
    t0: float,
    alpha: float,
    weight_decay: float,
) -> None:
    """One update of `ASGD`, with state that the caller keeps."""
    states: States = {"ax": axs, "mu": mus, "eta": etas, "step": state_steps}
    update(
        ASGD,
        params,
        grads,
        states,
        maximize=maximize,
        lambd=lambd,
        lr=lr,
        t0=t0,
        alpha=alpha,
        weight_decay=weight_decay,
    )
