"""Loss scaling, which keeps small float16 gradients from becoming zero."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor._tensor.lists import norms
from gotensor.optim import Optimizer

__all__ = ["GradScaler"]


@dataclass
class _Turn:
    """What has happened to an optimizer since the last update. Its gradients are unscaled."""

    # For each device, whether they were all finite.
    finite: dict[gotensor.device, Tensor]
    stepped: bool = False

    def overflowed(self) -> bool:
        return not all(self.finite.values())


def _all_finite(tensors: list[Tensor]) -> Tensor:
    filled = [tensor for tensor in tensors if tensor.numel()] or [tensors[0].new_zeros(1)]
    return norms(filled, gotensor.inf).isfinite().all()


class GradScaler:
    """Multiplies a loss by a scale, divides the gradients by it, and skips steps that overflowed.

    An overflow multiplies the scale by backoff_factor, and growth_interval steps in a row without
    one by growth_factor. When it is not enabled, each method does the plain thing.
    """

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and device == "cuda" and not gotensor.cuda.is_available():
            warnings.warn("there is no GPU, so GradScaler for 'cuda' is off", stacklevel=2)
            enabled = False
        if enabled and not backoff_factor < 1 < growth_factor:
            raise AssertionError(
                f"expected backoff_factor < 1 < growth_factor, got {backoff_factor} and "
                f"{growth_factor}"
            )
        self._enabled = enabled
        self._scale = _as_float32(init_scale)
        self._growth_factor = growth_factor
        self._backoff_factor = backoff_factor
        self._growth_interval = growth_interval
        self._growth_tracker = 0
        self._turns: dict[int, _Turn] = {}

    def scale(self, outputs: Any) -> Any:
        """Returns a tensor, or each of several, times the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            # As a float32 tensor, the scale takes a 0-dim half loss out of that type's range.
            scale = gotensor.full((), self._scale, dtype=gotensor.float32, device=outputs.device)
            return outputs * scale
        if isinstance(outputs, str) or not isinstance(outputs, Iterable):
            raise ValueError(f"expected a tensor or several, got {type(outputs).__name__}")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, list | tuple) else scaled

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divides an optimizer's gradients by the scale, as clipping them needs. Once a step."""
        if not self._enabled:
            return
        if id(optimizer) in self._turns:
            raise RuntimeError("the optimizer's gradients are unscaled already: call update()")
        parameters = (p for group in optimizer.param_groups for p in group["params"])
        gradients = [p.grad for p in parameters if p.grad is not None]
        if any(gradient.dtype is gotensor.float16 for gradient in gradients):
            raise ValueError("float16 gradients can't be unscaled: keep parameters in float32")
        by_device: dict[gotensor.device, list[Tensor]] = {}
        for gradient in gradients:
            values = gradient._values() if gradient.is_sparse else gradient
            by_device.setdefault(values.device, []).append(values)
        with gotensor.no_grad():
            finite = {device: _all_finite(values) for device, values in by_device.items()}
            for tensors in by_device.values():
                gotensor._foreach_mul_(tensors, 1 / self._scale if self._scale else gotensor.inf)
        self._turns[id(optimizer)] = _Turn(finite)

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Unscales the gradients if that is still to do, and steps unless one isn't finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("an enabled GradScaler takes no closure")
        if id(optimizer) not in self._turns:
            self.unscale_(optimizer)
        turn = self._turns[id(optimizer)]
        if turn.stepped:
            raise RuntimeError("the optimizer has stepped already: call update()")
        if not turn.finite:
            raise AssertionError("the optimizer has no gradients: call backward() first")
        turn.stepped = True
        return None if turn.overflowed() else optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Adapts the scale to this step's gradients, or sets it, and begins the next step."""
        if not self._enabled:
            return
        if new_scale is not None:
            self._scale = _as_float32(float(new_scale))
        elif not self._turns:
            raise AssertionError("there is nothing to adapt the scale to: call step() first")
        elif any(turn.overflowed() for turn in self._turns.values()):
            self._scale, self._growth_tracker = _as_float32(self._scale * self._backoff_factor), 0
        else:
            self._growth_tracker += 1
            if self._growth_tracker == self._growth_interval:
                grown, self._growth_tracker = _as_float32(self._scale * self._growth_factor), 0
                if grown < gotensor.inf:
                    self._scale = grown
        self._turns = {}

    def is_enabled(self) -> bool:
        """Whether it scales."""
        return self._enabled

    def get_scale(self) -> float:
        """The scale, which is 1 if it is not enabled."""
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """What the scale grows by."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Sets what the scale grows by."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """What an overflow multiplies the scale by."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Sets what an overflow multiplies the scale by."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """How many steps without an overflow make the scale grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Sets how many steps without an overflow make the scale grow."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """The scale and its settings, or nothing if it is not enabled."""
        return {key: getattr(self, name) for key, name in _STATE.items() if self._enabled}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes on what state_dict gave."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("the state is empty, as that of a GradScaler that was not enabled")
        vars(self).update({name: state_dict[key] for key, name in _STATE.items()})


# The keys of a state dict, and the attributes that they stand for.
_STATE = {
    "scale": "_scale",
    "growth_factor": "_growth_factor",
    "backoff_factor": "_backoff_factor",
    "growth_interval": "_growth_interval",
    "_growth_tracker": "_growth_tracker",
}


def _as_float32(value: float) -> float:
    return gotensor.tensor(value, dtype=gotensor.float32, device="cpu").item()
