"""Looking up rows of a table."""

from collections.abc import Iterator
from contextlib import contextmanager

import gotensor
from gotensor._C import (
    Tensor,
    _divide_gradient,
    _embedding_bag_sums,
    _frequencies,
    _greatest_in_bags,
    _nn,
    _weigh_embeddings,
)
from gotensor._tensor.overriding import is_overridden, redirect
from gotensor._transforms import levels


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

    The row padding_idx gets no gradient. Rows that are looked up are first shrunk, in place, to a
    norm of at most max_norm. scale_grad_by_freq divides each row's gradient by how often input
    names it. sparse makes the gradient a sparse tensor.
    """
    if is_overridden(input, weight):
        return redirect(embedding, locals())
    padding = -1 if padding_idx is None else padding_row(padding_idx, len(weight))
    if max_norm is not None:
        _limit_norms(weight.detach(), input.flatten(), max_norm, norm_type)
    return gotensor.embedding(weight, input, padding, scale_grad_by_freq, sparse)


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """Returns the "sum", "mean" or "max" of the embeddings in each bag, or zeros if it is empty.

    The bags are the rows of a matrix, or the parts of a vector that start at offsets, whose last
    is the end if include_last_offset. padding_idx is left out of them.
    """
    if is_overridden(input, weight, offsets, per_sample_weights):
        return redirect(embedding_bag, locals())
    _check_bag_options(input, weight, mode, per_sample_weights, scale_grad_by_freq or sparse)
    starts, count = _bag_starts(input, offsets, include_last_offset)
    indices = input.flatten()
    tracked = weight.requires_grad and gotensor.is_grad_enabled()
    is_plain = not (levels.running or (tracked and (sparse or scale_grad_by_freq)))
    has_kernel = len(indices) > 0 if mode == "max" else is_plain and not weight.is_meta
    if has_kernel and count > 0 and weight.numel() > 0:
        padding = -1 if padding_idx is None else padding_row(padding_idx, len(weight))
        if max_norm is not None:
            _require_rising(starts, len(indices))
            _limit_norms(weight.detach(), indices, max_norm, norm_type)
        if mode == "max":
            with _bag_index_errors():
                winners, sizes = _greatest_in_bags(weight.detach(), indices, starts, count, padding)
            return weight.gather(0, winners).masked_fill(sizes[:, None] == 0, 0)
        factors = None if per_sample_weights is None else per_sample_weights.flatten()
        is_mean = mode == "mean"
        sums, _ = _embedding_bag_sums(weight, indices, starts, count, factors, padding, is_mean)
        return gotensor._C._after_indices(sums, indices)
    bags = _assign_bags(input, starts)
    # What belongs to no bag goes to one more, which is dropped.
    if padding_idx is not None:
        bags = bags.masked_fill(indices == padding_row(padding_idx, len(weight)), count)
    sizes = bags.new_zeros(count + 1).index_add(0, bags, gotensor.ones_like(bags))[:count, None]
    dtype = gotensor.promote_types(weight.dtype, gotensor.float32)
    if max_norm is not None:
        _limit_norms(weight.detach(), indices, max_norm, norm_type)
    # A sparse gradient can't be scaled, which embedding reports.
    by_frequency = scale_grad_by_freq and tracked and not sparse
    with _bag_index_errors():
        counts = _frequencies(indices, len(weight))[:, None] if by_frequency else None

    def look_up(part: slice) -> Tensor:
        with _bag_index_errors():
            rows = embedding(
                indices[part], weight, padding_idx, None, 2, scale_grad_by_freq and sparse, sparse
            )
        if counts is not None:
            rows = _divide_gradient(rows, counts[part])
        rows = rows.to(dtype)
        if per_sample_weights is None:
            return rows
        return _weigh_embeddings(rows, per_sample_weights, weight, indices[part], part.start)

    # Each part costs backward a gradient of the whole table, so none is smaller than that.
    step = max(_rows_at_once(weight), len(weight) if tracked else 0)
    sums = weight.new_zeros(count + 1, weight.size(1), dtype=dtype)
    for start in range(0, max(len(indices), 1), step):
        part = slice(start, start + step)
        # Under vmap the rows may have a batch that the sums lack.
        add = sums.index_add if levels.running else sums.index_add_
        sums = add(0, bags[part], look_up(part))
    sums = gotensor._C._after_indices(sums[:count], indices)
    return (sums / sizes.clamp_min(1) if mode == "mean" else sums).to(weight.dtype)


@contextmanager
def _bag_index_errors() -> Iterator[None]:
    """Gives a bad index the class that it has in PyTorch's bags, unlike in its embeddings."""
    try:
        yield
    except IndexError as error:
        raise RuntimeError(f"embedding_bag: {error}") from None


def padding_row(padding_idx: int, rows: int) -> int:
    """Returns the row that padding_idx, which may be negative, stands for."""
    if not -rows <= padding_idx < rows:
        raise AssertionError(f"embedding: padding_idx {padding_idx} is outside {rows} rows")
    return padding_idx % rows


def _rows_at_once(weight: Tensor) -> int:
    elements = 1 << 20 if weight.is_cpu else 1 << 22
    return max(elements // max(weight.size(1), 1), 1)


def _limit_norms(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    step = _rows_at_once(weight) if weight.dim() == 2 else len(indices)
    if len(indices) > step:
        # In order, only the last index of one part can come again in the next.
        indices = indices.sort().values
    for start in range(0, max(len(indices), 1), max(step, 1)):
        part = indices[start : start + step]
        rows = _nn.embedding(weight, part, -1)
        norms = rows.norm(norm_type, 1, keepdim=True).to(
            gotensor.promote_types(rows.dtype, gotensor.float32)
        )
        too_long = norms > max_norm
        if start > 0:
            too_long &= (part != indices[start - 1])[:, None]
        factors = gotensor.where(too_long, max_norm / (norms + 1e-7), 1.0)
        # A repeated index writes the same row again.
        weight.index_copy_(0, part.long(), rows.mul_(factors))


def _check_bag_options(
    input: Tensor, weight: Tensor, mode: str, factors: Tensor | None, special_gradient: bool
) -> None:
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"embedding_bag: mode is 'sum', 'mean' or 'max', got {mode!r}")
    if mode == "max" and special_gradient:
        raise ValueError("embedding_bag: mode 'max' takes neither sparse nor scale_grad_by_freq")
    if weight.dim() != 2:
        raise ValueError(f"embedding_bag: weight must be a matrix, got shape {list(weight.shape)}")
    if not weight.is_floating_point():
        raise RuntimeError(f"embedding_bag: weight must be floating-point, got {weight.dtype}")
    if factors is None:
        return
    if factors.shape != input.shape:
        raise ValueError(
            f"embedding_bag: per_sample_weights must have the input's shape {list(input.shape)}, "
            f"got {list(factors.shape)}"
        )
    if mode != "sum":
        raise NotImplementedError("embedding_bag: per_sample_weights needs mode 'sum'")
    if factors.dtype != weight.dtype:
        raise RuntimeError(
            f"embedding_bag: per_sample_weights must be {weight.dtype}, got {factors.dtype}"
        )


def _bag_starts(input: Tensor, offsets: Tensor | None, has_end: bool) -> tuple[Tensor, int]:
    """Returns where each bag starts among the indices, and the number of bags."""
    if input.dim() == 2 and offsets is None:
        return gotensor.arange(len(input), device=input.device) * input.size(1), len(input)
    if input.dim() != 1 or offsets is None or offsets.dim() != 1:
        raise ValueError("embedding_bag: expected a matrix, or a vector and a vector of offsets")
    if offsets.is_floating_point() or offsets.is_complex():
        raise RuntimeError(f"embedding_bag: offsets must be integers, got {offsets.dtype}")
    if has_end and len(offsets) == 0:
        raise RuntimeError("embedding_bag: include_last_offset needs at least one offset")
    return offsets, len(offsets) - has_end


def _require_rising(offsets: Tensor, limit: int) -> None:
    starts = [] if offsets.is_meta else offsets.tolist()
    if any(starts[:1]) or sorted(starts) != starts or max(starts, default=0) > limit:
        raise RuntimeError(f"embedding_bag: offsets must rise from 0 to at most {limit}")


def _assign_bags(input: Tensor, starts: Tensor) -> Tensor:
    """Returns the bag of each index."""
    if input.dim() == 2:
        bags = gotensor.arange(len(input), device=input.device)
        return bags[:, None].expand(input.shape).flatten()
    _require_rising(starts, len(input))
    later = starts[1:].long()
    steps = later.new_zeros(len(input) + 1).index_add_(0, later, gotensor.ones_like(later))
    return steps.cumsum(0)[:-1]
