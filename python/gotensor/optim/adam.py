"""Adam."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, number, step_counter
from gotensor.optim.optimizer import ParamsT

__all__ = ["Adam"]


class Adam(ElementwiseOptimizer):
    """Steps along the gradient's running mean, divided by the root of its running mean square.

    betas are the decay rates of the two means. amsgrad divides by the greatest mean square so
    far. Weight decay joins the gradient, or with decoupled_weight_decay shrinks the parameter.
    """

    _newer_options: ClassVar[dict[str, Any]] = {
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

    def _update(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = step_counter()
            state["exp_avg"] = gotensor.zeros_like(parameter)
            state["exp_avg_sq"] = gotensor.zeros_like(parameter)
            if options.amsgrad:
                state["max_exp_avg_sq"] = gotensor.zeros_like(parameter)
        steps = state["step"].add_(1).item()
        beta1, beta2 = map(number, options.betas)

        if decay := number(options.weight_decay):
            if options.decoupled_weight_decay:
                parameter.mul_(1 - options.lr * decay)
            else:
                gradient = gradient.add(parameter, alpha=decay)
        mean = state["exp_avg"].lerp_(gradient, 1 - beta1)
        mean_square = state["exp_avg_sq"].mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
        if options.amsgrad:
            mean_square = state["max_exp_avg_sq"].clamp_min_(mean_square)

        # Both means start at zero, so after n steps they fall short by the factor 1 - beta ** n.
        spread = mean_square.sqrt().div((1 - beta2**steps) ** 0.5).add_(options.eps)
        parameter.addcdiv_(mean, spread, value=-options.lr / (1 - beta1**steps))
