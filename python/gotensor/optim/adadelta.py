"""Adadelta."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, penalised, step_counter
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["Adadelta", "adadelta"]


class Adadelta(ElementwiseOptimizer):
    """Scales the gradient by the running size of the steps over that of the gradients."""

    _newer_options_: ClassVar[dict[str, Any]] = {"capturable": False}

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if rho > 1:
            raise ValueError(f"Adadelta: rho must be 1 or less, got {rho}")
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "capturable": capturable,
            "foreach": foreach,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _update_(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = step_counter()
            state["square_avg"] = gotensor.zeros_like(parameter)
            state["acc_delta"] = gotensor.zeros_like(parameter)
        state["step"].add_(1)

        gradient = penalised(parameter, gradient, options)
        rho, eps = options.rho, options.eps
        square = state["square_avg"].mul_(rho).addcmul_(gradient, gradient, value=1 - rho)
        move = state["acc_delta"].add(eps).sqrt() / square.add(eps).sqrt() * gradient
        state["acc_delta"].mul_(rho).addcmul_(move, move, value=1 - rho)
        parameter.add_(move, alpha=-options.lr)


def adadelta(
    params: list[Tensor],
    grads: list[Tensor],
    square_avgs: list[Tensor],
    acc_deltas: list[Tensor],
    state_steps: list[Tensor],
    capturable: bool = False,
    foreach: bool | None = None,
    differentiable: bool = False,
    has_complex: bool = False,
    *,
    lr: float | Tensor,
    rho: float,
    eps: float,
    weight_decay: float,
    maximize: bool,
) -> None:
    """One update of `Adadelta`, with state that the caller keeps."""
    states: States = {"square_avg": square_avgs, "acc_delta": acc_deltas, "step": state_steps}
    update(
        Adadelta,
        params,
        grads,
        states,
        lr=lr,
        rho=rho,
        eps=eps,
        weight_decay=weight_decay,
        maximize=maximize,
    )
