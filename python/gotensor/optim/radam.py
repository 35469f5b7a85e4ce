"""Rectified Adam."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, decayed, number, step_counter
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["RAdam", "radam"]


class RAdam(ElementwiseOptimizer):
    """Adam that adapts its rates as far as their estimates can be trusted (Liu et al., 2020)."""

    _newer_options_: ClassVar[dict[str, Any]] = {
        "capturable": False,
        "decoupled_weight_decay": False,
    }

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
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
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "decoupled_weight_decay": decoupled_weight_decay,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _update_(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = step_counter()
            state["exp_avg"] = gotensor.zeros_like(parameter)
            state["exp_avg_sq"] = gotensor.zeros_like(parameter)
        steps = state["step"].add_(1).item()
        beta1, beta2 = map(number, options.betas)

        gradient = decayed(parameter, gradient, options)
        mean = state["exp_avg"].lerp_(gradient, 1 - beta1)
        square = state["exp_avg_sq"].mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
        rate, weight = options.lr / (1 - beta1**steps), 1 - beta2**steps
        # The length of the plain mean that the running one of the squares is like, and its limit.
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * steps * beta2**steps / weight
        if length <= 5:
            parameter.add_(mean, alpha=-rate)
            return
        trust = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        spread = square.sqrt().add(options.eps)
        parameter.addcdiv_(mean, spread, value=-rate * (trust * weight) ** 0.5)


def radam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    state_steps: list[Tensor],
    decoupled_weight_decay: bool = False,
    foreach: bool | None = None,
    differentiable: bool = False,
    capturable: bool = False,
    has_complex: bool = False,
    maximize: bool = False,
    *,
    beta1: float,
    beta2: float,
    lr: float | Tensor,
    weight_decay: float,
    eps: float,
) -> None:
    """One update of `RAdam`, with state that the caller keeps."""
    states: States = {"exp_avg": exp_avgs, "exp_avg_sq": exp_avg_sqs, "step": state_steps}
    update(
        RAdam,
        params,
        grads,
        states,
        decoupled_weight_decay=decoupled_weight_decay,
        maximize=maximize,
        betas=(beta1, beta2),
        lr=lr,
        weight_decay=weight_decay,
        eps=eps,
    )
