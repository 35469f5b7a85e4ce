"""Schedules made of other schedules."""

import bisect
from collections.abc import Sequence
from typing import Any

from gotensor.optim.lr_scheduler._base import LRScheduler, set_rate
from gotensor.optim.lr_scheduler._plateau import ReduceLROnPlateau
from gotensor.optim.optimizer import Optimizer


class _Combined(LRScheduler):
    """Holds schedulers of one optimizer, and saves them with itself."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name}: expected at least one scheduler")
        self.optimizer = optimizer or schedulers[0].optimizer
        for scheduler in schedulers:
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(f"{name} has no metric to give to ReduceLROnPlateau")
            if scheduler.optimizer is not self.optimizer:
                raise ValueError(f"{name}: the schedulers must all have the same optimizer")
        self._schedulers = schedulers
        self._last_lr = self._rates_()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for scheduler, saved in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            scheduler.load_state_dict(saved)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


class ChainedScheduler(_Combined):
    """Steps all of its schedulers, in order."""

    def step(self) -> None:  # type: ignore[override]
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = self._rates_()


class SequentialLR(_Combined):
    """Hands over to the next scheduler, from that one's start, at each milestone."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"SequentialLR: {len(schedulers)} schedulers need {len(schedulers) - 1} "
                f"milestones, got {len(milestones)}"
            )
        self._milestones = milestones
        self.last_epoch = last_epoch + 1
        # Each scheduler took a step when it was made, which only the first should have.
        for group in optimizer.param_groups:
            set_rate(group, group["initial_lr"])
        _take_back_step(self)
        schedulers[0]._initial_step()
        self._last_lr = schedulers[0].get_last_lr()

    def step(self) -> None:  # type: ignore[override]
        self.last_epoch += 1
        turn = bisect.bisect_right(self._milestones, self.last_epoch)
        scheduler = self._schedulers[turn]
        if self.last_epoch in self._milestones:
            scheduler._advance_(0)
        else:
            scheduler.step()
        self._last_lr = scheduler.get_last_lr()


def _take_back_step(scheduler: LRScheduler) -> None:
    if isinstance(scheduler, _Combined):
        for inner in scheduler._schedulers:
            _take_back_step(inner)
    else:
        scheduler.last_epoch -= 1
