"""Multi-head attention, with its projections."""

import math

import gotensor
from gotensor._C import Tensor, _nn
from gotensor._tensor.overriding import is_overridden, redirect


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Returns the attention of query to key and value, and its weights if they are needed.

    The three are (length, [batch,] features). A bool mask is True where a key is hidden, and a
    floating-point one is added to the scores. is_causal promises that attn_mask hides the future.
    """
    if is_overridden(
        query,
        key,
        value,
        in_proj_weight,
        in_proj_bias,
        bias_k,
        bias_v,
        out_proj_weight,
        out_proj_bias,
        key_padding_mask,
        attn_mask,
        q_proj_weight,
        k_proj_weight,
        v_proj_weight,
        static_k,
        static_v,
    ):
        return redirect(multi_head_attention_forward, locals())
    batched = _check_inputs(query, key, value, embed_dim_to_check, num_heads)
    if is_causal and attn_mask is None:
        raise RuntimeError("multi_head_attention: is_causal describes an attn_mask, so give one")
    if use_separate_proj_weight:
        q, k, v = _project(
            (query, key, value), (q_proj_weight, k_proj_weight, v_proj_weight), in_proj_bias
        )
    else:
        q, k, v = _project_packed(query, key, value, in_proj_weight, in_proj_bias)
    if not batched:
        q, k, v = q.unsqueeze(1), k.unsqueeze(1), v.unsqueeze(1)
        key_padding_mask = None if key_padding_mask is None else key_padding_mask.unsqueeze(0)

    _expect((bias_k is None) == (bias_v is None), "bias_k and bias_v come together")
    q = _split_heads(q, num_heads)
    k = _memory(k, bias_k, static_k, add_zero_attn, q)
    v = _memory(v, bias_v, static_v, add_zero_attn, q)
    is_causal = is_causal and key_padding_mask is None and not need_weights
    added = (bias_k is not None) + bool(add_zero_attn)
    mask = None if is_causal else _merge_masks(attn_mask, key_padding_mask, q, k.size(2), added)

    dropout_p = dropout_p if training else 0.0
    weights = None
    if need_weights:
        weights = gotensor.dropout(_scores(q, k, mask).softmax(-1), dropout_p, True)
        heads = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
    else:
        heads = _nn.scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)
    output = _nn.linear(heads.permute(2, 0, 1, 3).flatten(2), out_proj_weight, out_proj_bias)
    if batched:
        return output, weights
    return output.squeeze(1), None if weights is None else weights.squeeze(0)


def _expect(condition: bool, problem: str) -> None:
    if not condition:
        raise AssertionError(f"multi_head_attention: {problem}")


def _check_inputs(query: Tensor, key: Tensor, value: Tensor, features: int, heads: int) -> bool:
    """Returns whether there is a batch dimension."""
    if not (query.dim() in (2, 3) and key.dim() == query.dim()) or (
        key.shape[:-1] != value.shape[:-1] or query.size(-1) != features
    ):
        shapes = ", ".join(str(list(t.shape)) for t in (query, key, value))
        _expect(False, f"expected (L, [N,] {features}), (S, [N,] K), (S, [N,] V), got {shapes}")
    _expect(features % heads == 0, f"{features} features don't split into {heads} heads")
    return query.dim() == 3


def _project(
    inputs: tuple[Tensor, ...], weights: tuple[Tensor | None, ...], bias: Tensor | None
) -> tuple[Tensor, ...]:
    biases = (None, None, None) if bias is None else bias.chunk(3)
    present = [weight for weight in weights if weight is not None]
    _expect(len(present) == 3, "the query, the key and the value each need a projection's weight")
    return tuple(_nn.linear(*layer) for layer in zip(inputs, present, biases, strict=True))


def _project_packed(
    query: Tensor, key: Tensor, value: Tensor, weight: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, ...]:
    if weight is not None and query is key is value:
        return tuple(_nn.linear(query, weight, bias).chunk(3, -1))
    return _project((query, key, value), () if weight is None else tuple(weight.chunk(3)), bias)


def _split_heads(t: Tensor, heads: int) -> Tensor:
    """Turns (length, batch, features) into (batch, head, length, features of a head)."""
    return t.unflatten(2, (heads, t.size(2) // heads)).permute(1, 2, 0, 3)


def _memory(
    projected: Tensor, bias: Tensor | None, static: Tensor | None, add_zero: bool, q: Tensor
) -> Tensor:
    """Returns the keys or the values by head, with the entries that the options append."""
    batch, heads, _, width = q.shape
    if static is not None:
        _expect(bias is None, "static keys and values take no bias_k or bias_v")
        fits = static.dim() == 3 and (static.size(0), static.size(2)) == (batch * heads, width)
        _expect(fits, f"static keys and values must be ({batch * heads}, length, {width})")
        memory = static.unflatten(0, (batch, heads))
    else:
        if projected.size(1) != batch:
            raise RuntimeError(
                f"multi_head_attention: {batch} queries in the batch, but {projected.size(1)} keys"
            )
        if bias is not None:
            projected = gotensor.cat([projected, bias.repeat(1, batch, 1)])
        memory = _split_heads(projected, heads)
    return _nn.pad(memory, (0, 0, 0, 1)) if add_zero else memory


def _scores(q: Tensor, k: Tensor, mask: Tensor | None) -> Tensor:
    q = q * math.sqrt(1 / q.size(3))
    if mask is None:
        return q @ k.mT
    # Adding the mask within the product rounds a half type only once.
    mask = mask.expand(*q.shape[:2], -1, -1).flatten(0, 1)
    return mask.baddbmm(q.flatten(0, 1), k.flatten(0, 1).mT).unflatten(0, q.shape[:2])


def _merge_masks(
    attn_mask: Tensor | None, padding_mask: Tensor | None, q: Tensor, keys: int, added: int
) -> Tensor | None:
    """Returns what to add to the scores. The masks don't cover the keys that were added."""
    batch, heads, queries, _ = q.shape
    keys -= added
    mask = None
    if attn_mask is not None:
        _expect(attn_mask.dim() in (2, 3), "attn_mask must have 2 or 3 dimensions")
        if attn_mask.shape not in ((queries, keys), (batch * heads, queries, keys)):
            raise RuntimeError(
                f"multi_head_attention: attn_mask must be ([{batch * heads},] {queries}, {keys}), "
                f"got shape {list(attn_mask.shape)}"
            )
        mask = _additive(attn_mask, q)
        mask = mask.unflatten(0, (batch, heads)) if mask.dim() == 3 else mask
    if padding_mask is not None:
        _expect(padding_mask.shape == (batch, keys), f"key_padding_mask must be ({batch}, {keys})")
        padding = _additive(padding_mask, q)[:, None, None]
        mask = padding if mask is None else mask + padding
    return _nn.pad(mask, (0, added)) if added and mask is not None else mask


def _additive(mask: Tensor, q: Tensor) -> Tensor:
    if mask.is_floating_point():
        return mask.to(q.dtype)
    _expect(mask.dtype == gotensor.bool, f"a mask is bool or floating-point, got {mask.dtype}")
    return q.new_zeros(mask.shape).masked_fill(mask, -math.inf)
