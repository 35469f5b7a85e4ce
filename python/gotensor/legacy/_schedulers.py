"""When schedules start, and how they compute a rate.

Up to 1.0 the first `step()` began epoch 0, and a rate followed from the epoch alone. In 1.1 the
constructor took that step, and each rate followed from the one before, even after a jump.
"""

from typing import Any
from weakref import WeakKeyDictionary

from gotensor.legacy import _releases
from gotensor.legacy._rules import Function, rule
from gotensor.optim import lr_scheduler
from gotensor.optim._hooks import register_optimizer_step_post_hook
from gotensor.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from gotensor.optim.swa_utils import SWALR

_FROM_1_1 = lr_scheduler.CyclicLR, lr_scheduler.CosineAnnealingWarmRestarts
# These keep today's meaning, which is the only one that they ever had.
_LATER = (
    lr_scheduler.ConstantLR, lr_scheduler.LinearLR, lr_scheduler.MultiplicativeLR,
    lr_scheduler.OneCycleLR, lr_scheduler.PolynomialLR, SWALR,
)  # fmt: skip
_WITH_CLOSED_FORM = (
    lr_scheduler.StepLR, lr_scheduler.MultiStepLR, lr_scheduler.ExponentialLR,
    lr_scheduler.CosineAnnealingLR,
)  # fmt: skip
_STARTS_AT_FIRST_STEP = _releases.holds("schedules start at the first step")

# The new schedulers of each optimizer that hasn't stepped since, by their ids.
_ahead: WeakKeyDictionary[Any, set[int]] = WeakKeyDictionary()
if not _STARTS_AT_FIRST_STEP and _releases.chosen.source != "user":
    register_optimizer_step_post_hook(lambda optimizer, *_: _ahead.pop(optimizer, None))


@rule(LRScheduler, "_initial_step", own_calls=True)
def _start(modern: Function, self: Any) -> None:
    if isinstance(self, _LATER):
        modern(self)
        return
    last_epoch, self._step_count = self.last_epoch, 0
    if _STARTS_AT_FIRST_STEP and not isinstance(self, _FROM_1_1):
        self._by_epoch_ = True
        self.step(last_epoch + 1)
        self.last_epoch = last_epoch
        return
    self._by_epoch_ = False
    self.step(max(last_epoch, 0))
    if isinstance(self, lr_scheduler.CosineAnnealingWarmRestarts):
        self.T_cur = last_epoch
    elif last_epoch == -1 and _releases.chosen.source != "user":
        _ahead.setdefault(self.optimizer, set()).add(id(self))


@rule(LRScheduler, "_advance_", own_calls=True)
def _advance(modern: Function, self: Any, epoch: int | None) -> None:
    if not hasattr(self, "_by_epoch_"):
        modern(self, epoch)
        return
    if id(self) in _ahead.get(self.optimizer, ()):
        _ahead[self.optimizer].remove(id(self))
        # It is stepped before its optimizer, as the manuals up to 1.0 had it.
        if self.last_epoch == 0 and not isinstance(self, _FROM_1_1):
            self._by_epoch_, self.last_epoch = True, -1
    if epoch is not None:
        # A guess mustn't bring in 1.1's fault of applying a factor again on each `step(epoch)`.
        self._by_epoch_ |= self._step_count > 0 and _releases.chosen.source == "guess"
        self.last_epoch = epoch - 1
    modern(self, None)


@rule(_WITH_CLOSED_FORM, "get_lr", own_calls=True)
def _get_lr(modern: Function, self: Any) -> Any:
    if not hasattr(self, "_by_epoch_"):
        return modern(self)
    is_stepwise = isinstance(self, lr_scheduler.StepLR | lr_scheduler.MultiStepLR)
    if self._by_epoch_ or (self.last_epoch == 0 and not is_stepwise):
        return self._get_closed_form_lr()
    return modern(self)


@rule(ReduceLROnPlateau, "__init__")
def _new_plateau(modern: Function, self: Any, *args: Any, **kwargs: Any) -> None:
    # It came fifth, where the threshold is now.
    if len(args) > 4 and isinstance(args[4], bool):
        self.verbose, args = args[4], (*args[:4], *args[5:])
    else:
        self.verbose = kwargs.pop("verbose", False)
    modern(self, *args, **kwargs)
    self.last_epoch = -1


@rule(ReduceLROnPlateau, "step")
def _step_plateau(modern: Function, self: Any, *args: Any, **kwargs: Any) -> None:
    watched = self.optimizer.param_groups if getattr(self, "verbose", False) else []
    before = [float(group["lr"]) for group in watched]
    modern(self, *args, **kwargs)
    for index, group in enumerate(watched):
        if (rate := float(group["lr"])) != before[index]:
            print(f"After epoch {self.last_epoch}, group {index} has a learning rate of {rate:.4e}")


# Old subclasses override this comparison, and call it, by a public name.
setattr(ReduceLROnPlateau, "is_better", ReduceLROnPlateau._is_better)  # noqa: B010


@rule(ReduceLROnPlateau, "_is_better", own_calls=True)
def _is_better(modern: Function, self: Any, a: float, best: float) -> Any:
    return self.is_better(a, best)
