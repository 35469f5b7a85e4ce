"""Looking up rows of a table."""

import gotensor
from gotensor._C import Tensor, _nn


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Returns the row of weight for each index in input.

    The row padding_idx gets no gradient. scale_grad_by_freq divides each row's gradient by how
    often input names it. max_norm, which norm_type belongs to, and sparse raise
    NotImplementedError.
    """
    reject_unsupported(max_norm, sparse)
    padding = -1 if padding_idx is None else padding_row(padding_idx, len(weight))
    if scale_grad_by_freq and weight.requires_grad and gotensor.is_grad_enabled():
        weight = _with_averaged_gradient(weight, input.flatten())
    return _nn.embedding(weight, input, padding)


def reject_unsupported(max_norm: float | None, sparse: bool) -> None:
    """Raises NotImplementedError for the options that embedding lacks."""
    if max_norm is not None or sparse:
        option = "sparse=True" if sparse else "max_norm"
        raise NotImplementedError(f"embedding: {option} is not supported")


def padding_row(padding_idx: int, rows: int) -> int:
    """Returns the row that padding_idx, which may be negative, stands for."""
    if not -rows <= padding_idx < rows:
        raise AssertionError(f"embedding: padding_idx {padding_idx} is outside {rows} rows")
    return padding_idx % rows


def _with_averaged_gradient(weight: Tensor, indices: Tensor) -> Tensor:
    counts = weight.new_zeros(len(weight), dtype=gotensor.float32)
    counts.index_add_(0, indices, counts.new_ones(len(indices)))
    divisor = counts.clamp_min_(1).unsqueeze(1)
    # A hook on a view leaves the weight's other uses alone.
    view = weight.view_as(weight)
    view.register_hook(lambda gradient: gradient.div(divisor).to(gradient.dtype))
    return view
