"""RMSprop."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, penalised, step_counter
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["RMSprop", "rmsprop"]


class RMSprop(ElementwiseOptimizer):
    """Steps along the gradient, divided by the root of its running mean square.

    alpha is that mean's decay rate. centered divides by the running deviation instead.
    """

    _newer_options_: ClassVar[dict[str, Any]] = {
        "momentum": 0,
        "centered": False,
        "capturable": False,
    }

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "capturable": capturable,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _update_(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = step_counter()
            state["square_avg"] = gotensor.zeros_like(parameter)
            if options.momentum:
                state["momentum_buffer"] = gotensor.zeros_like(parameter)
            if options.centered:
                state["grad_avg"] = gotensor.zeros_like(parameter)
        state["step"].add_(1)

        gradient = penalised(parameter, gradient, options)
        alpha = options.alpha
        square = state["square_avg"].mul_(alpha).addcmul_(gradient, gradient, value=1 - alpha)
        if options.centered:
            mean = state["grad_avg"].lerp_(gradient, 1 - alpha)
            square = square.addcmul(mean, mean, value=-1)
        spread = square.sqrt().add(options.eps)

        if options.momentum:
            velocity = state["momentum_buffer"].mul_(options.momentum).addcdiv_(gradient, spread)
            parameter.add_(velocity, alpha=-options.lr)
        else:
            parameter.addcdiv_(gradient, spread, value=-options.lr)


def rmsprop(
    params: list[Tensor],
    grads: list[Tensor],
    square_avgs: list[Tensor],
    grad_avgs: list[Tensor],
    momentum_buffer_list: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    maximize: bool = False,
    differentiable: bool = False,
    capturable: bool = False,
    has_complex: bool = False,
    *,
    lr: float | Tensor,
    alpha: float,
    eps: float,
    weight_decay: float,
    momentum: float,
    centered: bool,
) -> None:
    """One update of `RMSprop`, with state that the caller keeps."""
    states: States = {
        "square_avg": square_avgs,
        "grad_avg": grad_avgs if centered else None,
        "momentum_buffer": momentum_buffer_list if momentum else None,
        "step": state_steps,
    }
    update(
        RMSprop,
        params,
        grads,
        states,
        maximize=maximize,
        lr=lr,
        alpha=alpha,
        eps=eps,
        weight_decay=weight_decay,
        momentum=momentum,
        centered=centered,
    )
