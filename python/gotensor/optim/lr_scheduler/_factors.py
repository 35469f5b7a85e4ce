"""Schedules that multiply the rates by a factor.

Most scale the current rate, not the first, so that several can work on one optimizer.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gotensor.optim.lr_scheduler._base import LRScheduler, for_each_group, function_state
from gotensor.optim.optimizer import Optimizer

_Factor = Callable[[int], float]


class _ByFunction(LRScheduler):
    """A schedule with a function of the epoch, or one for each group."""

    def __init__(
        self, optimizer: Optimizer, lr_lambda: _Factor | Sequence[_Factor], last_epoch: int = -1
    ) -> None:
        self.lr_lambdas = for_each_group(optimizer, "lr_lambda", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def _scaled_(self, rates: list[Any]) -> list[Any]:
        pairs = zip(rates, self.lr_lambdas, strict=False)
        return [rate * function(self.last_epoch) for rate, function in pairs]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"lr_lambdas": list(map(function_state, self.lr_lambdas))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for function, saved in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True):
            if saved:
                vars(function).update(saved)
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


class LambdaLR(_ByFunction):
    """The initial rate times lr_lambda(epoch)."""

    def get_lr(self) -> list[Any]:
        return self._scaled_(self.base_lrs)


class MultiplicativeLR(_ByFunction):
    """The rate of the epoch before times lr_lambda(epoch)."""

    def get_lr(self) -> list[Any]:
        return self._rates_() if self._is_initial else self._scaled_(self._rates_())


class _ByFactor(LRScheduler):
    """A schedule that scales all groups alike."""

    def _change_(self, epoch: int) -> float:
        """Returns the factor from the epoch before to this one."""
        raise NotImplementedError

    def _total_(self, epoch: int) -> float:
        """Returns the factor from the initial rate to this epoch's."""
        raise NotImplementedError

    def get_lr(self) -> list[Any]:
        return [rate * self._change_(self.last_epoch) for rate in self._rates_()]

    def _get_closed_form_lr(self) -> list[Any]:
        return [rate * self._total_(self.last_epoch) for rate in self.base_lrs]


class StepLR(_ByFactor):
    """Multiplies by gamma every step_size epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change_(self, epoch: int) -> float:
        return self.gamma if epoch and epoch % self.step_size == 0 else 1

    def _total_(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)


class MultiStepLR(_ByFactor):
    """Multiplies by gamma at each milestone."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones = Counter(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change_(self, epoch: int) -> float:
        return self.gamma ** self.milestones.get(epoch, 0)

    def _total_(self, epoch: int) -> float:
        return self.gamma ** sum(
            n for milestone, n in self.milestones.items() if milestone <= epoch
        )


class ExponentialLR(_ByFactor):
    """Multiplies by gamma every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change_(self, epoch: int) -> float:
        return 1 if self._is_initial else self.gamma

    def _total_(self, epoch: int) -> float:
        return self.gamma**epoch


class ConstantLR(_ByFactor):
    """Holds the rate at factor times its own for the first total_iters epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"ConstantLR: factor must be in [0, 1], got {factor}")
        self.factor = factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _change_(self, epoch: int) -> float:
        if epoch == 0:
            return self.factor
        return 1 / self.factor if epoch == self.total_iters else 1

    def _total_(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1


class LinearLR(_ByFactor):
    """Moves the factor evenly from start_factor to end_factor over total_iters epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(
                "LinearLR: start_factor must be in (0, 1] and end_factor in [0, 1], "
                f"got {start_factor} and {end_factor}"
            )
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _change_(self, epoch: int) -> float:
        if epoch == 0:
            return self.start_factor
        if self._is_initial or epoch > self.total_iters:
            return 1
        return self._total_(epoch) / self._total_(epoch - 1)

    def _total_(self, epoch: int) -> float:
        progress = min(epoch / self.total_iters, 1)
        return self.start_factor + (self.end_factor - self.start_factor) * progress


class PolynomialLR(_ByFactor):
    """Brings the rate to zero as (1 - epoch / total_iters) ** power."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters = total_iters
        self.power = power
        super().__init__(optimizer, last_epoch)

    def _change_(self, epoch: int) -> float:
        if self._is_initial or epoch > self.total_iters:
            return 1
        return ((self.total_iters - epoch) / (self.total_iters - epoch + 1)) ** self.power

    def _total_(self, epoch: int) -> float:
        return max(1 - epoch / self.total_iters, 0) ** self.power
