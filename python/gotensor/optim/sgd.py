"""Stochastic gradient descent."""

from types import SimpleNamespace
from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, penalised
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["SGD", "sgd"]


class SGD(ElementwiseOptimizer):
    """Gradient descent, with momentum if asked.

    The velocity starts as the first gradient, and then becomes
    momentum * velocity + (1 - dampening) * gradient. With nesterov, a step follows
    gradient + momentum * velocity.
    """

    _newer_options_: ClassVar[dict[str, Any]] = {"nesterov": False, "fused": None}
    _takes_sparse_gradients_ = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float | Tensor = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError(
                f"SGD: nesterov needs momentum and no dampening, got {momentum=} and {dampening=}"
            )
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _update_all_(
        self, parameters: list[Tensor], gradients: list[Tensor], options: SimpleNamespace
    ) -> None:
        momentum = options.momentum
        # Read before any update: a parameter that is listed twice starts its velocity twice.
        velocities = [
            self.state[parameter].get("momentum_buffer") if momentum else None
            for parameter in parameters
        ]
        for parameter, gradient, velocity in zip(parameters, gradients, velocities, strict=True):
            gradient = penalised(parameter, gradient, options)
            if momentum:
                if velocity is None:
                    velocity = self.state[parameter]["momentum_buffer"] = gradient.clone()
                else:
                    velocity.mul_(momentum).add_(gradient, alpha=1 - options.dampening)
                gradient = gradient.add(velocity, alpha=momentum) if options.nesterov else velocity
            parameter.add_(gradient, alpha=-options.lr)


def sgd(
    params: list[Tensor],
    d_p_list: list[Tensor],
    momentum_buffer_list: list[Tensor | None],
    has_sparse_grad: bool = False,
    foreach: bool | None = None,
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    *,
    weight_decay: float,
    momentum: float,
    lr: float | Tensor,
    dampening: float,
    nesterov: bool,
    maximize: bool,
) -> None:
    """One update of `SGD`, with state that the caller keeps."""
    states: States = {"momentum_buffer": momentum_buffer_list if momentum else None}
    update(
        SGD,
        params,
        d_p_list,
        states,
        grad_scale=grad_scale,
        found_inf=found_inf,
        weight_decay=weight_decay,
        momentum=momentum,
        lr=lr,
        dampening=dampening,
        nesterov=nesterov,
        maximize=maximize,
    )
