"""Tools that work on the parameters of modules, and on batches of sequences."""

from gotensor.nn.utils import rnn
from gotensor.nn.utils.clip_grad import clip_grad_norm, clip_grad_norm_, clip_grad_value_

__all__ = ["clip_grad_norm", "clip_grad_norm_", "clip_grad_value_", "rnn"]
