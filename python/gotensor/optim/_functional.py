"""Each optimizer's update as a function, whose caller keeps the state."""

from types import SimpleNamespace

from gotensor._C import Tensor
from gotensor.optim.adadelta import adadelta
from gotensor.optim.adagrad import adagrad
from gotensor.optim.adam import adam
from gotensor.optim.adamax import adamax
from gotensor.optim.adamw import adamw
from gotensor.optim.asgd import asgd
from gotensor.optim.nadam import nadam
from gotensor.optim.radam import radam
from gotensor.optim.rmsprop import rmsprop
from gotensor.optim.rprop import rprop
from gotensor.optim.sgd import sgd
from gotensor.optim.sparse_adam import SparseAdam

__all__ = [
    "adadelta", "adagrad", "adam", "adamax", "adamw", "asgd", "nadam", "radam", "rmsprop", "rprop",
    "sgd", "sparse_adam",
]  # fmt: skip


def sparse_adam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    state_steps: list[int],
    *,
    eps: float,
    beta1: float,
    beta2: float,
    lr: float,
    maximize: bool,
) -> None:
    """One update of `SparseAdam`. Unlike the others', its `state_steps` already count this one."""
    optimizer, options = (
        object.__new__(SparseAdam),
        SimpleNamespace(lr=lr, betas=(beta1, beta2), eps=eps),
    )
    for parameter, grad, mean, square, step in zip(
        params, grads, exp_avgs, exp_avg_sqs, state_steps, strict=True
    ):
        vars(optimizer)["state"] = {
            parameter: {"step": step - 1, "exp_avg": mean, "exp_avg_sq": square}
        }
        optimizer._update_(parameter, -grad if maximize else grad, options)
