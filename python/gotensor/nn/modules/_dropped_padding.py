"""When PyTorch's TransformerEncoder drops padded places, and so gives zeros for them.

Programs that pool over all places depend on those zeros, so the conditions are exactly PyTorch's.
"""

import math
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules.activation import GELU, ReLU
from gotensor.nn.parameter import Parameter


def suits(layer: Any) -> bool:
    """The conditions on a TransformerEncoderLayer, which are checked once."""
    attention, activation = layer.self_attn, layer.activation
    return bool(
        not layer.norm_first
        and attention.batch_first
        and attention._qkv_same_embed_dim
        and attention.in_proj_bias is not None
        and attention.num_heads % 2 == 0
        and (activation is F.relu or activation is F.gelu or isinstance(activation, ReLU | GELU))
        and layer.norm1.eps == layer.norm2.eps
    )


def applies(encoder: Any, src: Tensor) -> bool:
    """The conditions on a call that has a padding mask, and no other mask."""
    if not getattr(encoder, "use_nested_tensor", False) or src.dim() != 3:
        return False
    layer = encoder.layers[0]
    if layer.training or gotensor.is_autocast_enabled("cuda"):
        return False
    attention = layer.self_attn
    tensors = [src, attention.in_proj_weight, attention.in_proj_bias]
    for part in (attention.out_proj, layer.norm1, layer.norm2, layer.linear1, layer.linear2):
        tensors += part.weight, part.bias
    return (
        gotensor.backends.mha.get_fastpath_enabled()
        and all(type(t) is Tensor or isinstance(t, Parameter) for t in tensors)
        and not (gotensor.is_grad_enabled() and any(t.requires_grad for t in tensors))
    )


def masks(padding: Tensor, checked: bool) -> tuple[Tensor, Tensor]:
    """Returns the padding mask for the layers, and a mask of the places that give zeros.

    Any value but 0 marks padding, which is taken to end its row. If `checked` and that isn't so
    in every row, nothing is dropped. No value is read here, so that this can be traced.
    """
    marked = padding != 0
    lengths = (~marked).sum(-1, keepdim=True)
    tail = gotensor.arange(padding.size(-1), device=padding.device) >= lengths
    if not checked:
        return tail, tail.unsqueeze(-1)
    tail = tail & (tail == marked).all()
    hidden = padding.masked_fill(tail, -math.inf) if padding.is_floating_point() else padding
    return hidden, tail.unsqueeze(-1)
