"""Optimizers, and schedules for their learning rates."""

from gotensor.optim import _functional as _functional
from gotensor.optim import lr_scheduler, swa_utils
from gotensor.optim._adafactor import Adafactor
from gotensor.optim._muon import Muon
from gotensor.optim.adadelta import Adadelta
from gotensor.optim.adagrad import Adagrad
from gotensor.optim.adam import Adam
from gotensor.optim.adamax import Adamax
from gotensor.optim.adamw import AdamW
from gotensor.optim.asgd import ASGD
from gotensor.optim.lbfgs import LBFGS
from gotensor.optim.nadam import NAdam
from gotensor.optim.optimizer import Optimizer
from gotensor.optim.radam import RAdam
from gotensor.optim.rmsprop import RMSprop
from gotensor.optim.rprop import Rprop
from gotensor.optim.sgd import SGD
from gotensor.optim.sparse_adam import SparseAdam

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
    "swa_utils",
]
