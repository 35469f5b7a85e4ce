"""The layers and losses as functions, which take their weights as arguments."""

from gotensor._C import _nn
from gotensor.nn.functional._activation import (
    celu,
    elu,
    hardsigmoid,
    hardswish,
    hardtanh,
    leaky_relu,
    log_softmax,
    mish,
    relu,
    relu6,
    selu,
    sigmoid,
    silu,
    softmax,
    softmin,
    softsign,
    tanh,
    threshold,
)
from gotensor.nn.functional._dropout import dropout, dropout1d, dropout2d, dropout3d
from gotensor.nn.functional._embedding import embedding
from gotensor.nn.functional._loss import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    l1_loss,
    mse_loss,
    nll_loss,
    smooth_l1_loss,
)
from gotensor.nn.functional._pooling import max_pool1d, max_pool2d, max_pool3d

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "celu",
    "celu_",
    "conv1d",
    "conv2d",
    "conv3d",
    "cross_entropy",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "elu",
    "elu_",
    "embedding",
    "gelu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "l1_loss",
    "leaky_relu",
    "leaky_relu_",
    "linear",
    "log_softmax",
    "logsigmoid",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "mish",
    "mse_loss",
    "nll_loss",
    "one_hot",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "smooth_l1_loss",
    "softmax",
    "softmin",
    "softplus",
    "softsign",
    "tanh",
    "threshold",
    "threshold_",
]

# These operators need nothing around them.
celu_ = _nn.celu_
conv1d = _nn.conv1d
conv2d = _nn.conv2d
conv3d = _nn.conv3d
elu_ = _nn.elu_
gelu = _nn.gelu
hardtanh_ = _nn.hardtanh_
leaky_relu_ = _nn.leaky_relu_
linear = _nn.linear
logsigmoid = _nn.logsigmoid
one_hot = _nn.one_hot
prelu = _nn.prelu
relu_ = _nn.relu_
selu_ = _nn.selu_
softplus = _nn.softplus
threshold_ = _nn.threshold_
