"""Tools that work on the parameters of modules, and on batches of sequences."""

from types import ModuleType

from gotensor._loading import lazy as _lazy
from gotensor.nn.utils import parametrizations, parametrize, rnn
from gotensor.nn.utils.clip_grad import (
    clip_grad_norm,
    clip_grad_norm_,
    clip_grad_value_,
    clip_grads_with_norm_,
    get_total_norm,
)
from gotensor.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from gotensor.nn.utils.fusion import (
    fuse_conv_bn_eval,
    fuse_conv_bn_weights,
    fuse_linear_bn_eval,
    fuse_linear_bn_weights,
)
from gotensor.nn.utils.init import skip_init
from gotensor.nn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from gotensor.nn.utils.weight_norm import remove_weight_norm, weight_norm

__all__ = [
    "clip_grad_norm",
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "fuse_conv_bn_eval",
    "fuse_conv_bn_weights",
    "fuse_linear_bn_eval",
    "fuse_linear_bn_weights",
    "get_total_norm",
    "parameters_to_vector",
    "parametrizations",
    "parametrize",
    "remove_spectral_norm",
    "remove_weight_norm",
    "rnn",
    "skip_init",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]


def __getattr__(name: str) -> ModuleType:
    return _lazy.attribute(__name__, name)
