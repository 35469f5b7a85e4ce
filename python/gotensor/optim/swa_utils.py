"""Averages of a model's weights over training: plain (SWA) or exponential (EMA)."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor._tracing.steps import as_step
from gotensor.nn.modules.batchnorm import _BatchNorm
from gotensor.nn.modules.module import Module
from gotensor.optim.lr_scheduler._base import LRScheduler, for_each_group
from gotensor.optim.optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

_Average = Callable[[Tensor, Tensor, Any], Tensor]
_AverageAll = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


def _plain(average: Tensor, value: Tensor, count: Any) -> Tensor:
    return average + (value - average) / (count + 1)


def _exponential(decay: float, average: Tensor, value: Tensor, count: Any) -> Tensor:
    return decay * average + (1 - decay) * value


@gotensor.no_grad()
def _each(rule: _Average, averages: Sequence[Tensor], values: Sequence[Tensor], count: Any) -> None:
    for average, value in zip(averages, values, strict=True):
        average.copy_(rule(average, value, count))


def get_swa_avg_fn() -> _Average:
    """Returns the avg_fn of a plain mean."""
    return _plain


def get_ema_avg_fn(decay: float = 0.999) -> _Average:
    """Returns the avg_fn of a mean that keeps the share decay of its past."""
    if not 0 <= decay <= 1:
        raise ValueError(f"decay must be in [0, 1], got {decay}")
    return partial(_exponential, decay)


def get_swa_multi_avg_fn() -> _AverageAll:
    """Returns get_swa_avg_fn's rule as a multi_avg_fn."""
    return partial(_each, _plain)


def get_ema_multi_avg_fn(decay: float = 0.999) -> _AverageAll:
    """Returns get_ema_avg_fn's rule as a multi_avg_fn."""
    return partial(_each, get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of a model, whose parameters are the mean of those that update_parameters saw.

    avg_fn(average, value, count) returns a new average, and multi_avg_fn updates a list of them in
    place. Buffers are averaged too with use_buffers, and else copied.
    """

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: _Average | None = None,
        multi_avg_fn: _AverageAll | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn and multi_avg_fn:
            raise AssertionError("AveragedModel: give avg_fn or multi_avg_fn, not both")
        self.module = copy.deepcopy(model).to(device=device)
        self.register_buffer("n_averaged", gotensor.tensor(0, device=device))
        self.avg_fn = avg_fn
        self.multi_avg_fn = multi_avg_fn
        self.use_buffers = use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    @as_step
    @gotensor.no_grad()
    def update_parameters(self, model: Module) -> None:
        """Takes model's present values into the average."""
        averaged: list[Any] = list(zip(self.module.parameters(), model.parameters(), strict=True))
        copied = list(zip(self.module.buffers(), model.buffers(), strict=True))
        if not self.n_averaged:
            averaged, copied = [], averaged + copied
        elif self.use_buffers:
            averaged, copied = averaged + copied, []
        for mine, theirs in copied:
            mine.copy_(theirs)
        # A multi_avg_fn may count on lists of one kind of tensor.
        kinds: dict[Any, tuple[list[Tensor], list[Tensor]]] = {}
        for mine, theirs in averaged:
            averages, values = kinds.setdefault((mine.device, mine.dtype), ([], []))
            averages.append(mine.detach())
            values.append(theirs.detach().to(mine.device))
        update = self.multi_avg_fn or partial(_each, self.avg_fn or _plain)
        for (device, _), (averages, values) in kinds.items():
            update(averages, values, self.n_averaged.to(device))
        self.n_averaged.add_(1)


@gotensor.no_grad()
def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Sets the running statistics of batch normalisation to their means over loader's batches."""
    momenta = {m: m.momentum for m in model.modules() if isinstance(m, _BatchNorm)}
    if not momenta:
        return
    training = model.training
    for layer in momenta:
        layer.reset_running_stats()
        layer.momentum = None
    try:
        model.train()
        for batch in loader:
            inputs = batch[0] if isinstance(batch, list | tuple) else batch
            model(inputs if device is None else inputs.to(device))
    finally:
        model.train(training)
        for layer, momentum in momenta.items():
            layer.momentum = momentum


class SWALR(LRScheduler):
    """Moves each rate to swa_lr over anneal_epochs, by "cos" or "linear", and holds it there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | list[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy is 'cos' or 'linear', got {anneal_strategy!r}")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs is an int of 0 or more, got {anneal_epochs!r}")
        rates = for_each_group(optimizer, "swa_lr", swa_lr)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["swa_lr"] = rate
        self._anneal_strategy = anneal_strategy
        self.anneal_epochs = anneal_epochs
        super().__init__(optimizer, last_epoch)

    def __remaining(self, step: int) -> float:
        """The share of the way that is left after a step."""
        done = min(max(step, 0) / self.anneal_epochs, 1) if self.anneal_epochs else 1
        return 1 - done if self._anneal_strategy == "linear" else (1 + math.cos(math.pi * done)) / 2

    def get_lr(self) -> list[Any]:
        before, now = (self.__remaining(self._step_count - back) for back in (2, 1))
        kept = now / before if now else 0
        groups = self.optimizer.param_groups
        return [group["lr"] * kept + group["swa_lr"] * (1 - kept) for group in groups]
