"""Adafactor (Shazeer and Stern, 2018)."""

from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.optim._by_layer import LayerwiseOptimizer, is_rate
from gotensor.optim._elementwise import number, step_counter
from gotensor.optim.optimizer import ParamsT

__all__ = ["Adafactor", "adafactor"]

_KEYS = ("row_var", "col_var", "variance", "step")


class Adafactor(LayerwiseOptimizer):
    """Divides the gradient by the root of its running mean square, of which a matrix keeps only
    the means of rows and of columns.

    A step is relative to the parameter's root mean square, or to eps[1] if that is greater. Its
    size is lr until 1 / sqrt(step) is less, and d bounds the update's root mean square.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "beta2_decay": beta2_decay,
            "eps": eps,
            "d": d,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
        }
        super().__init__(params, defaults)
        self._require_(
            lr=is_rate(lr),
            beta2_decay=beta2_decay <= 0,
            eps=(eps[0] is None or eps[0] >= 0) and eps[1] >= 0,
            d=d >= 1,
            weight_decay=weight_decay >= 0,
        )

    def _update_(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter]
        if not state:
            state["step"] = step_counter()
            if gradient.dim() > 1:
                *batch, rows, columns = gradient.shape
                state["row_var"] = gradient.new_zeros(*batch, rows, 1)
                state["col_var"] = gradient.new_zeros(*batch, 1, columns)
            else:
                state["variance"] = gotensor.zeros_like(gradient)
        lists: Any = [[state.get(key)] for key in _KEYS]
        options = {k: group[k] for k in ("d", "lr", "beta2_decay", "weight_decay", "maximize")}
        adafactor(
            [parameter], [gradient], *lists, eps1=group["eps"][0], eps2=group["eps"][1], **options
        )


def _root_mean_square(tensor: Tensor) -> float:
    return float(tensor.norm()) / max(tensor.numel(), 1) ** 0.5


def adafactor(
    params: list[Tensor],
    grads: list[Tensor],
    row_vars: list[Any],
    col_vars: list[Any],
    variances: list[Any],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    has_complex: bool = False,
    *,
    d: float,
    lr: float | Tensor,
    beta2_decay: float,
    weight_decay: float,
    eps1: float | None,
    eps2: float,
    maximize: bool,
) -> None:
    """One update of `Adafactor`. A matrix has row and column variances, and a vector its own."""
    if grad_scale is not None or found_inf is not None:
        raise AssertionError("adafactor takes no grad_scale or found_inf: unscale the gradients")
    rate, states = number(lr), (row_vars, col_vars, variances, state_steps)
    for parameter, grad, rows, columns, variance, count in zip(params, grads, *states, strict=True):
        steps = float(count.add_(1))
        share, floor = (
            steps**beta2_decay,
            gotensor.finfo(parameter.dtype).eps if eps1 is None else eps1,
        )
        length = max(eps2, _root_mean_square(parameter)) * min(rate, steps**-0.5)
        if weight_decay:
            parameter.mul_(1 - rate * weight_decay)
        if grad.dim() > 1:
            for means, dim in ((rows, -1), (columns, -2)):
                means.lerp_(grad.norm(dim=dim, keepdim=True).square_().div_(grad.size(dim)), share)
            squares = (rows * columns).div_(rows.mean(-2, keepdim=True).clamp_min_(floor))
        else:
            squares = variance.lerp_(grad * grad, share)
        move = squares.clamp_min(floor * floor).rsqrt_().mul_(grad)
        length /= max(1.0, _root_mean_square(move) / d)
        parameter.add_(move, alpha=length if maximize else -length)
