"""Muon (Jordan and others, 2024)."""

import math
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.optim._by_layer import LayerwiseOptimizer, is_rate
from gotensor.optim._elementwise import number
from gotensor.optim.optimizer import ParamsT

__all__ = ["Muon", "muon"]

_MOST_STEPS = 99


class Muon(LayerwiseOptimizer):
    """Steps a matrix along its gradient's momentum, made nearly orthogonal by Newton-Schulz steps.

    The rate grows with the root of rows / columns. With adjust_lr_fn="match_rms_adamw" it is scaled
    so that AdamW's rates carry over. Other parameters, such as biases, need another optimizer.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "nesterov": nesterov,
            "ns_coefficients": ns_coefficients,
            "eps": eps,
            "ns_steps": ns_steps,
            "adjust_lr_fn": adjust_lr_fn,
        }
        super().__init__(params, defaults)
        self._require_(
            lr=is_rate(lr),
            weight_decay=weight_decay >= 0,
            momentum=momentum >= 0,
            adjust_lr_fn=adjust_lr_fn in (None, "original", "match_rms_adamw"),
        )
        for group in self.param_groups:
            for parameter in group["params"]:
                _require_matrix(parameter)

    def _update_(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[parameter]
        if "momentum_buffer" not in state:
            state["momentum_buffer"] = gotensor.zeros_like(gradient)
        options = {name: group[name] for name in _OPTIONS.split()}
        muon([parameter], [gradient], [state["momentum_buffer"]], has_complex=False, **options)


_OPTIONS = "lr weight_decay momentum nesterov ns_coefficients ns_steps eps adjust_lr_fn"


def _require_matrix(tensor: Tensor) -> None:
    if tensor.dim() != 2:
        raise ValueError(f"Muon takes only matrices, got shape {list(tensor.shape)}")


def _orthogonalised(
    matrix: Tensor, coefficients: tuple[float, ...], steps: int, eps: float
) -> Tensor:
    """Drives the singular values toward 1 by a quintic polynomial, in bfloat16."""
    linear, cubic, quintic = coefficients
    is_tall = matrix.size(0) > matrix.size(1)
    wide = (matrix.T if is_tall else matrix).bfloat16()
    wide = wide / wide.norm().clamp_min(eps)
    for _ in range(steps):
        # Each line rounds once, at its end.
        gram, exact = (wide @ wide.T).float(), wide.float()
        factor = gram.addmm(gram, gram, beta=cubic, alpha=quintic).bfloat16().float()
        wide = exact.addmm(factor, exact, beta=linear).bfloat16()
    return wide.T if is_tall else wide


def muon(
    params: list[Tensor],
    grads: list[Tensor],
    muon_momentum_bufs: list[Tensor],
    *,
    foreach: bool | None = None,
    lr: float,
    weight_decay: float,
    momentum: float,
    nesterov: bool,
    ns_coefficients: tuple[float, float, float],
    ns_steps: int,
    eps: float,
    adjust_lr_fn: str | None,
    has_complex: bool,
) -> None:
    """One update of `Muon`."""
    if has_complex or ns_steps > _MOST_STEPS or len(ns_coefficients) != 3:
        raise ValueError(
            f"Muon takes real parameters, three ns_coefficients and at most {_MOST_STEPS} ns_steps"
        )
    rate = number(lr)
    for parameter, grad, mean in zip(params, grads, muon_momentum_bufs, strict=True):
        _require_matrix(grad)
        mean.lerp_(grad, 1 - momentum)
        ahead = grad.lerp(mean, momentum) if nesterov else mean
        rows, columns = parameter.shape
        if adjust_lr_fn == "match_rms_adamw":
            scale = 0.2 * math.sqrt(max(rows, columns))
        else:
            scale = math.sqrt(max(1, rows / columns))
        move = _orthogonalised(ahead, ns_coefficients, ns_steps, eps)
        parameter.mul_(1 - rate * weight_decay).add_(move, alpha=-rate * scale)
