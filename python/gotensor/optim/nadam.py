"""Adam with Nesterov's momentum."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, decayed, number, step_counter
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["NAdam", "nadam"]


class NAdam(ElementwiseOptimizer):
    """Adam that looks a step ahead, with a momentum that rises with time (Dozat, 2016)."""

    _newer_options_: ClassVar[dict[str, Any]] = {
        "capturable": False,
        "decoupled_weight_decay": False,
    }

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _update_(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = step_counter()
            state["mu_product"] = step_counter(1)
            state["exp_avg"] = gotensor.zeros_like(parameter)
            state["exp_avg_sq"] = gotensor.zeros_like(parameter)
        steps = state["step"].add_(1).item()
        beta1, beta2 = map(number, options.betas)

        gradient = decayed(parameter, gradient, options)
        mean = state["exp_avg"].lerp_(gradient, 1 - beta1)
        square = state["exp_avg_sq"].mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
        spread = square.div(1 - beta2**steps).sqrt().add(options.eps)
        now, ahead = (
            beta1 * (1 - 0.96 ** (step * options.momentum_decay) / 2) for step in (steps, steps + 1)
        )
        state["mu_product"] *= now
        product = number(state["mu_product"])
        parameter.addcdiv_(gradient, spread, value=-options.lr * (1 - now) / (1 - product))
        parameter.addcdiv_(mean, spread, value=-options.lr * ahead / (1 - product * ahead))


def nadam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    mu_products: list[Tensor],
    state_steps: list[Tensor],
    decoupled_weight_decay: bool = False,
    foreach: bool | None = None,
    capturable: bool = False,
    differentiable: bool = False,
    has_complex: bool = False,
    maximize: bool = False,
    *,
    beta1: float,
    beta2: float,
    lr: float | Tensor,
    weight_decay: float,
    momentum_decay: float,
    eps: float,
) -> None:
    """One update of `NAdam`, with state that the caller keeps."""
    states: States = {
        "exp_avg": exp_avgs,
        "exp_avg_sq": exp_avg_sqs,
        "mu_product": mu_products,
        "step": state_steps,
    }
    update(
        NAdam,
        params,
        grads,
        states,
        decoupled_weight_decay=decoupled_weight_decay,
        maximize=maximize,
        betas=(beta1, beta2),
        lr=lr,
        weight_decay=weight_decay,
        momentum_decay=momentum_decay,
        eps=eps,
    )
