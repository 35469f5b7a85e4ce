"""Schedules that change an optimizer's learning rates, each time that their step is called."""

from gotensor.optim.lr_scheduler._base import LRScheduler
from gotensor.optim.lr_scheduler._combined import ChainedScheduler, SequentialLR
from gotensor.optim.lr_scheduler._cyclic import (
    CosineAnnealingLR,
    CosineAnnealingWarmRestarts,
    CyclicLR,
    OneCycleLR,
)
from gotensor.optim.lr_scheduler._factors import (
    ConstantLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from gotensor.optim.lr_scheduler._plateau import ReduceLROnPlateau
from gotensor.optim.optimizer import Optimizer as Optimizer

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]

# The older name, from which many programs derive their schedules.
_LRScheduler = LRScheduler
