"""Adadelta."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, penalised, step_counter
from gotensor.optim.optimizer import ParamsT

__all__ = ["Adadelta"]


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
