"""Optimizers, and schedules for their learning rates."""

from gotensor.optim import lr_scheduler
from gotensor.optim.adadelta import Adadelta
from gotensor.optim.adagrad import Adagrad
from gotensor.optim.adam import Adam
from gotensor.optim.adamax import Adamax
from gotensor.optim.adamw import AdamW
from gotensor.optim.lbfgs import LBFGS
from gotensor.optim.optimizer import Optimizer
from gotensor.optim.rmsprop import RMSprop
from gotensor.optim.sgd import SGD
from gotensor.optim.sparse_adam import SparseAdam

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Optimizer",
    "RMSprop",
    "SparseAdam",
    "lr_scheduler",
]
