"""Schedules that fall and rise."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from gotensor.optim.lr_scheduler._base import (
    LRScheduler,
    checked,
    for_each_group,
    function_state,
    set_rate,
)
from gotensor.optim.optimizer import Optimizer

_PerGroup = float | Sequence[float]


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) / 2 * (1 + math.cos(math.pi * progress))


def _linear(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


def _momentum_is_beta1(optimizer: Optimizer) -> bool:
    if "betas" not in optimizer.defaults and "momentum" not in optimizer.defaults:
        raise ValueError(f"{type(optimizer).__name__} has no momentum: pass cycle_momentum=False")
    return "betas" in optimizer.defaults


def _set_momentum(group: dict[str, Any], momentum: float, is_beta1: bool) -> None:
    if is_beta1:
        group["betas"] = (momentum, *group["betas"][1:])
    else:
        group["momentum"] = momentum


def _start_momentum(optimizer: Optimizer, low: _PerGroup, high: _PerGroup, is_beta1: bool) -> None:
    lows = for_each_group(optimizer, "base_momentum", low)
    highs = for_each_group(optimizer, "max_momentum", high)
    for group, least, most in zip(optimizer.param_groups, lows, highs, strict=True):
        group.update(max_momentum=most, base_momentum=least)
        _set_momentum(group, most, is_beta1)


class CosineAnnealingLR(LRScheduler):
    """Follows a cosine down to eta_min in T_max epochs, and then up again."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        if self._is_initial:
            return self._rates_()
        # Moving on from the current rates keeps what other schedulers did to them.
        floor, epoch = self.eta_min, self.last_epoch
        before, now = (_cosine(1, 0, step / self.T_max) for step in (epoch - 1, epoch))
        if (epoch - 1) % (2 * self.T_max) == self.T_max:
            pairs = zip(self._rates_(), self.base_lrs, strict=False)
            return [rate + (base - floor) * now for rate, base in pairs]
        return [floor + (rate - floor) * (now / before) for rate in self._rates_()]

    def _get_closed_form_lr(self) -> list[Any]:
        return [_cosine(base, self.eta_min, self.last_epoch / self.T_max) for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Follows a cosine down to eta_min and starts over. Periods grow from T_0 by T_mult."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        if not all(isinstance(count, int) and count >= 1 for count in (T_0, T_mult)):
            raise ValueError(f"T_0 and T_mult must be positive integers, got {T_0} and {T_mult}")
        self.T_0 = self.T_i = T_0
        self.T_mult = T_mult
        self.eta_min = eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        return [_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Goes on to the next epoch, or jumps to the given one, which may be fractional."""
        if epoch is None and self.last_epoch < 0:
            epoch = 0
        if epoch is None:
            self.last_epoch += 1
            self.T_cur += 1
            if self.T_cur >= self.T_i:
                self.T_cur %= self.T_i
                self.T_i *= self.T_mult
        elif epoch < 0:
            raise ValueError(f"step: the epoch must be 0 or more, got {epoch}")
        else:
            self.last_epoch = math.floor(epoch)
            self.T_i = self.T_0
            self.T_cur = epoch % self.T_0 if self.T_mult == 1 else epoch
            while self.T_cur >= self.T_i:
                self.T_cur -= self.T_i
                self.T_i *= self.T_mult
        self._set_rates_(self.get_lr())


class CyclicLR(LRScheduler):
    """Climbs from base_lr to max_lr and back, over and over, while momentum does the opposite.

    The height stays ("triangular"), halves each cycle ("triangular2"), shrinks by gamma each step
    ("exp_range"), or is scale_fn of the cycle's number or, as scale_mode says, of the step's.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: _PerGroup,
        max_lr: _PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: _PerGroup = 0.8,
        max_momentum: _PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        if scale_fn is None:
            if mode not in ("triangular", "triangular2", "exp_range"):
                raise ValueError(f"CyclicLR: {mode!r} is not a mode, and there is no scale_fn")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        base_lrs = for_each_group(optimizer, "base_lr", base_lr)
        self.max_lrs = for_each_group(optimizer, "max_lr", max_lr)
        down = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.mode = mode
        self.gamma = gamma
        self._scale_fn_custom = scale_fn
        self.scale_mode = scale_mode
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.use_beta1 = _momentum_is_beta1(optimizer)
            self.base_momentums = for_each_group(optimizer, "base_momentum", base_momentum)
            self.max_momentums = for_each_group(optimizer, "max_momentum", max_momentum)
        if last_epoch == -1:
            for group, rate in zip(optimizer.param_groups, base_lrs, strict=True):
                set_rate(group, rate)
            if cycle_momentum:
                _start_momentum(optimizer, base_momentum, max_momentum, self.use_beta1)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        """Returns the height of a cycle or step, as a share of the greatest."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return self.gamma**x
        return 0.5 ** (x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[Any]:
        cycles, progress = divmod(self.last_epoch / self.total_size, 1)
        peak = self.step_ratio
        height = progress / peak if progress <= peak else (1 - progress) / (1 - peak)
        height *= self.scale_fn(int(cycles) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            groups = self.optimizer.param_groups
            for group, high, low in zip(
                groups, self.max_momentums, self.base_momentums, strict=False
            ):
                _set_momentum(group, _linear(high, low, height), self.use_beta1)
        ranges = zip(self.base_lrs, self.max_lrs, strict=True)
        return [_linear(low, high, height) for low, high in ranges]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_scale_fn_custom": function_state(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if saved := state_dict.get("_scale_fn_custom"):
            vars(self._scale_fn_custom).update(saved)
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})


class OneCycleLR(LRScheduler):
    """Climbs from max_lr / div_factor to max_lr, then falls to that start / final_div_factor.

    The climb takes pct_start of the steps. With three_phase, the fall first mirrors the climb.
    Momentum moves the other way.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: _PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: _PerGroup = 0.85,
        max_momentum: _PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        counts: list[Any] = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError(
                "OneCycleLR: total_steps, or else epochs and steps_per_epoch, must be positive "
                f"integers, got {counts}"
            )
        if not 0 <= pct_start <= 1:
            raise ValueError(f"OneCycleLR: pct_start must be in [0, 1], got {pct_start}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy is 'cos' or 'linear', got {anneal_strategy!r}")
        self.total_steps = math.prod(counts)
        self._schedule_phases = _phases(self.total_steps, pct_start, three_phase)
        self._anneal_func_type = anneal_strategy
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.use_beta1 = _momentum_is_beta1(checked(optimizer))
        if last_epoch == -1:
            peaks = for_each_group(optimizer, "max_lr", max_lr)
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                start = peak / div_factor
                group.update(initial_lr=start, max_lr=peak, min_lr=start / final_div_factor)
            if cycle_momentum:
                _start_momentum(optimizer, base_momentum, max_momentum, self.use_beta1)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        step, phases = self.last_epoch, self._schedule_phases
        if step > self.total_steps:
            raise ValueError(f"OneCycleLR: step {step} is beyond total_steps={self.total_steps}")
        number = sum(step > phase["end_step"] for phase in phases[:-1])
        phase, start = phases[number], phases[number - 1]["end_step"] if number else 0
        progress = (step - start) / (phase["end_step"] - start)

        def value(group: dict[str, Any], option: str) -> float:
            first, last = group[phase[f"start_{option}"]], group[phase[f"end_{option}"]]
            return self._anneal_func(first, last, progress)

        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                _set_momentum(group, value(group, "momentum"), self.use_beta1)
        return [value(group, "lr") for group in self.optimizer.param_groups]

    # Subclasses call and override these, by PyTorch's names.

    def _anneal_func(self, start: float, end: float, pct: float) -> float:
        curve = self._annealing_cos if self._anneal_func_type == "cos" else self._annealing_linear
        return curve(start, end, pct)

    @staticmethod
    def _annealing_cos(start: float, end: float, pct: float) -> float:
        return _cosine(start, end, pct)

    @staticmethod
    def _annealing_linear(start: float, end: float, pct: float) -> float:
        return _linear(start, end, pct)


def _phases(steps: int, climb: float, three: bool) -> list[dict[str, Any]]:
    """Returns OneCycleLR's stretches as state dicts hold them, each end named by a group's key."""
    corners = [(0.0, "initial_lr", "max_momentum"), (climb * steps - 1, "max_lr", "base_momentum")]
    if three:
        corners.append((2 * climb * steps - 2, "initial_lr", "max_momentum"))
    corners.append((steps - 1, "min_lr", "max_momentum"))
    return [
        {
            "end_step": end[0],
            "start_lr": start[1],
            "end_lr": end[1],
            "start_momentum": start[2],
            "end_momentum": end[2],
        }
        for start, end in itertools.pairwise(corners)
    ]
