"""Optimizers."""

from gotensor.optim.adam import Adam
from gotensor.optim.adamw import AdamW
from gotensor.optim.optimizer import Optimizer
from gotensor.optim.rmsprop import RMSprop
from gotensor.optim.sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop"]
