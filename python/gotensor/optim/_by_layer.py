"""What the optimizers that treat a parameter as a whole, and not by element, have in common."""

from collections.abc import Callable
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.optim.optimizer import Optimizer


class LayerwiseOptimizer(Optimizer):
    """An optimizer of real parameters with dense gradients."""

    def _require_(self, **conditions: object) -> None:
        """Each keyword names an option, and says whether its value is allowed."""
        for name, holds in conditions.items():
            if not holds:
                raise ValueError(f"{type(self).__name__}: {name} can't be {self.defaults[name]!r}")

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient, after any closure, whose loss it returns."""
        loss = None
        if closure is not None:
            with gotensor.enable_grad():
                loss = closure()
        with gotensor.no_grad():
            for group in self.param_groups:
                for parameter in (each for each in group["params"] if each.grad is not None):
                    if parameter.is_complex() or parameter.grad.is_sparse:
                        raise RuntimeError(
                            f"{type(self).__name__} takes no complex parameter or sparse gradient"
                        )
                    self._update_(parameter, parameter.grad, group)
        return loss

    def _update_(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        raise NotImplementedError


def is_rate(lr: float | Tensor) -> bool:
    return (not isinstance(lr, Tensor) or lr.numel() == 1) and bool(lr >= 0)
