"""SparseAdam."""

from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor
from gotensor.optim._elementwise import ElementwiseOptimizer, number, sparse_like
from gotensor.optim.optimizer import ParamsT

__all__ = ["SparseAdam"]


class SparseAdam(ElementwiseOptimizer):
    """Adam for sparse gradients: elements without one keep their values and their means."""

    _newer_options_: ClassVar[dict[str, Any]] = {}
    _takes_sparse_gradients_ = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        if not (lr > 0 and eps > 0):
            raise ValueError(f"SparseAdam: lr and eps must be positive, got {lr} and {eps}")
        defaults = {"lr": lr, "betas": betas, "eps": eps, "maximize": maximize}
        super().__init__(params, defaults)

    def _update_(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        if not gradient.is_sparse:
            raise RuntimeError("SparseAdam takes only sparse gradients: use Adam for dense ones")
        state = self.state[parameter]
        if not state:
            state["step"] = 0
            state["exp_avg"] = gotensor.zeros_like(parameter)
            state["exp_avg_sq"] = gotensor.zeros_like(parameter)
        steps = state["step"] = int(state["step"]) + 1
        beta1, beta2 = map(number, options.betas)
        gradient = gradient.coalesce()

        def approach(running: Tensor, target: Tensor, beta: float) -> Tensor:
            before = running.sparse_mask(gradient).values()
            change = (target - before).mul_(1 - beta)
            running.add_(sparse_like(gradient, change))
            return before + change

        mean = approach(state["exp_avg"], gradient.values(), beta1)
        spread = approach(state["exp_avg_sq"], gradient.values().square(), beta2).sqrt_()
        rate = options.lr * (1 - beta2**steps) ** 0.5 / (1 - beta1**steps)
        parameter.add_(sparse_like(gradient, mean / spread.add_(options.eps)), alpha=-rate)
