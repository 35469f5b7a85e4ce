"""The base class of schedules."""

import types
from collections.abc import Callable, Iterable
from typing import Any

from gotensor._C import Tensor
from gotensor._tracing.steps import defer_step
from gotensor.optim.optimizer import Optimizer


class LRScheduler:
    """Sets each group's lr to what get_lr, which subclasses define, returns for last_epoch.

    The constructor takes the first step. To resume, load a state dict, or give the last_epoch
    of an optimizer whose groups have an initial_lr.
    """

    _step_count = 0
    _is_initial = False
    _get_lr_called_within_step = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = checked(optimizer)
        for group in optimizer.param_groups:
            if last_epoch == -1:
                group.setdefault("initial_lr", snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(f"resuming at {last_epoch=} needs an initial_lr in each group")
        self.base_lrs = [snapshot(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        defer_step(cls)

    def _initial_step(self) -> None:
        self._step_count = 0
        self._is_initial = True
        self.step()
        self._is_initial = False

    def get_lr(self) -> list[Any]:
        """Computes the rates for last_epoch. To read the current ones, call get_last_lr."""
        raise NotImplementedError(f"{type(self).__name__} has no get_lr method")

    def _get_closed_form_lr(self) -> list[Any]:
        """Computes the rates for last_epoch without relying on those of the epoch before."""
        return self.get_lr()

    def get_last_lr(self) -> list[Any]:
        """Returns each group's rate after the last step."""
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Goes on to the next epoch, or jumps to the given one."""
        self._advance_(epoch)

    def _advance_(self, epoch: int | None) -> None:
        self._step_count += 1
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._get_lr_called_within_step = True
        try:
            self._set_rates_(self.get_lr() if epoch is None else self._get_closed_form_lr())
        finally:
            self._get_lr_called_within_step = False

    def _rates_(self) -> list[Any]:
        return [snapshot(group["lr"]) for group in self.optimizer.param_groups]

    def _set_rates_(self, rates: Iterable[Any]) -> None:
        # A group that was added after the scheduler was made may have no schedule.
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            set_rate(group, rate)
        self._last_lr: list[Any] = self._rates_()

    def state_dict(self) -> dict[str, Any]:
        """Returns every attribute but the optimizer, which is saved by itself."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes on saved attributes. The current rates come with the optimizer's state dict."""
        vars(self).update(state_dict)


defer_step(LRScheduler)


def checked(optimizer: Optimizer) -> Optimizer:
    """Returns its argument, which must be an optimizer."""
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"a scheduler needs an optimizer, got {type(optimizer).__name__}")
    return optimizer


def snapshot(rate: Any) -> Any:
    """Returns a rate that later changes to a group's tensor leave alone."""
    return rate.clone() if isinstance(rate, Tensor) else rate


def set_rate(group: dict[str, Any], rate: Any) -> None:
    """Sets a group's rate, in place if a tensor holds it."""
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(float(rate))
    else:
        group["lr"] = rate


def for_each_group(optimizer: Optimizer, name: str, value: Any) -> list[Any]:
    """Spreads an argument that is either one value or a list of one for each group."""
    count = len(checked(optimizer).param_groups)
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{name}: expected a value for each of {count} groups, got {len(value)}")
    return list(value)


def function_state(function: Callable[..., Any] | None) -> dict[str, Any] | None:
    """Returns the attributes of a callable object. Plain functions aren't saved."""
    if isinstance(function, types.FunctionType) or not hasattr(function, "__dict__"):
        return None
    return dict(vars(function))
