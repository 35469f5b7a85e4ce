"""Adam."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor, _adam
from gotensor.optim._elementwise import ElementwiseOptimizer, number, step_counter
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["Adam", "adam"]


class Adam(ElementwiseOptimizer):
    """Steps along the gradient's running mean, divided by the root of its running mean square.

    betas are the decay rates of the two means. amsgrad divides by the greatest mean square so
    far. Weight decay joins the gradient, or with decoupled_weight_decay shrinks the parameter.
    """

    _newer_options_: ClassVar[dict[str, Any]] = {
        "amsgrad": False,
        "capturable": False,
        "fused": None,
        "decoupled_weight_decay": False,
    }

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _update_all_(
        self, parameters: list[Tensor], gradients: list[Tensor], options: SimpleNamespace
    ) -> None:
        states = [self.state[parameter] for parameter in parameters]
        for parameter, state in zip(parameters, states, strict=True):
            if not state:
                state["step"] = step_counter()
                state["exp_avg"] = gotensor.zeros_like(parameter)
                state["exp_avg_sq"] = gotensor.zeros_like(parameter)
                if options.amsgrad:
                    state["max_exp_avg_sq"] = gotensor.zeros_like(parameter)
        beta1, beta2 = options.betas
        _adam(
            parameters,
            gradients,
            [state["step"] for state in states],
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [state["max_exp_avg_sq"] for state in states] if options.amsgrad else [],
            options.lr,
            number(beta1),
            number(beta2),
            number(options.eps),
            number(options.weight_decay),
            bool(options.decoupled_weight_decay),
        )


def adam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    max_exp_avg_sqs: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    capturable: bool = False,
    differentiable: bool = False,
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    has_complex: bool = False,
    decoupled_weight_decay: bool = False,
    *,
    amsgrad: bool,
    beta1: float,
    beta2: float,
    lr: float | Tensor,
    weight_decay: float,
    eps: float,
    maximize: bool,
) -> None:
    """One update of `Adam`, with state that the caller keeps."""
    states: States = {
        "exp_avg": exp_avgs,
        "exp_avg_sq": exp_avg_sqs,
        "max_exp_avg_sq": max_exp_avg_sqs if amsgrad else None,
        "step": state_steps,
    }
    update(
        Adam,
        params,
        grads,
        states,
        grad_scale=grad_scale,
        found_inf=found_inf,
        decoupled_weight_decay=decoupled_weight_decay,
        amsgrad=amsgrad,
        betas=(beta1, beta2),
        lr=lr,
        weight_decay=weight_decay,
        eps=eps,
        maximize=maximize,
    )
