"""Adagrad."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import (
    ElementwiseOptimizer,
    penalised,
    sparse_like,
    step_counter,
)
from gotensor.optim._stateless import States, update
from gotensor.optim.optimizer import ParamsT

__all__ = ["Adagrad", "adagrad"]


class Adagrad(ElementwiseOptimizer):
    """Steps along the gradient, divided by the root of the sum of its squares so far."""

    _newer_options_: ClassVar[dict[str, Any]] = {"fused": None}
    _takes_sparse_gradients_ = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)
        for group in self.param_groups:
            for parameter in group["params"]:
                self.__started(parameter)

    def share_memory(self) -> None:
        """Moves the sums to memory that the processes which it is sent to also use."""
        for state in self.state.values():
            state["sum"].share_memory_()

    def __started(self, parameter: Tensor) -> dict[str, Tensor]:
        state = self.state[parameter]
        if not state:
            state["step"] = step_counter()
            start = self.defaults["initial_accumulator_value"]
            state["sum"] = gotensor.full_like(
                parameter, complex(start, start) if parameter.is_complex() else start
            )
        return state

    def _update_(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        state = self.__started(parameter)
        rate = options.lr / (1 + (state["step"].add_(1).item() - 1) * options.lr_decay)
        gradient = penalised(parameter, gradient, options)
        if not gradient.is_sparse:
            spread = state["sum"].addcmul_(gradient, gradient).sqrt().add(options.eps)
            parameter.addcdiv_(gradient, spread, value=-rate)
            return
        gradient = gradient.coalesce()
        values = gradient.values()
        total = state["sum"].add_(sparse_like(gradient, values.square()))
        spread = total.sparse_mask(gradient).values().sqrt().add(options.eps)
        parameter.add_(sparse_like(gradient, values / spread), alpha=-rate)


def adagrad(
    params: list[Tensor],
    grads: list[Tensor],
    state_sums: list[Tensor],
    state_steps: list[Tensor],
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    has_sparse_grad: bool = False,
    foreach: bool | None = None,
    differentiable: bool = False,
    has_complex: bool = False,
    *,
    lr: float | Tensor,
    weight_decay: float,
    lr_decay: float,
    eps: float,
    maximize: bool,
) -> None:
    """One update of `Adagrad`, with state that the caller keeps."""
    states: States = {"sum": state_sums, "step": state_steps}
    update(
        Adagrad,
        params,
        grads,
        states,
        grad_scale=grad_scale,
        found_inf=found_inf,
        lr=lr,
        weight_decay=weight_decay,
        lr_decay=lr_decay,
        eps=eps,
        maximize=maximize,
    )
