"""Adamax."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, number, penalised, step_counter
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["Adamax", "adamax"]


class Adamax(ElementwiseOptimizer):
    """Steps along the gradient's running mean, divided by its decaying greatest magnitude."""

    _newer_options_: ClassVar[dict[str, Any]] = {"capturable": False}

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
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
            state["exp_avg"] = gotensor.zeros_like(parameter)
            state["exp_inf"] = gotensor.zeros_like(parameter)
        steps = state["step"].add_(1).item()
        beta1, beta2 = map(number, options.betas)

        gradient = penalised(parameter, gradient, options)
        mean = state["exp_avg"].lerp_(gradient, 1 - beta1)
        peak = state["exp_inf"].mul_(beta2).clamp_min_(gradient.abs().add(options.eps))
        parameter.addcdiv_(mean, peak, value=-options.lr / (1 - beta1**steps))


def adamax(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_infs: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    maximize: bool = False,
    differentiable: bool = False,
    capturable: bool = False,
    has_complex: bool = False,
    *,
    eps: float,
    beta1: float,
    beta2: float,
    lr: float | Tensor,
    weight_decay: float,
) -> None:
    """One update of `Adamax`, with state that the caller keeps."""
    states: States = {"exp_avg": exp_avgs, "exp_inf": exp_infs, "step": state_steps}
    update(
        Adamax,
        params,
        grads,
        states,
        maximize=maximize,
        eps=eps,
        betas=(beta1, beta2),
        lr=lr,
        weight_decay=weight_decay,
    )
