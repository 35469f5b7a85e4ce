"""Batches of sequences that differ in length: padded, or packed with no padding."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import gotensor
from gotensor._C import Tensor

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_PackedFields):
    """The first elements of all sequences, longest first, then the second elements, and so on.

    batch_sizes, on the CPU, counts the sequences at each step. sorted_indices is the order into
    which they were put, if they were, and unsorted_indices undoes it.
    """

    def __new__(
        cls,
        data: Any,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:
            data, batch_sizes, sorted_indices, unsorted_indices = (*data, None, None)[:4]
        if batch_sizes is None or batch_sizes.is_cuda:
            raise ValueError("PackedSequence: batch_sizes must be a tensor on the CPU")
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    @property
    def is_cuda(self) -> bool:
        """Whether the data is on a GPU."""
        return self.data.is_cuda

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Converts the data with the arguments of Tensor.to."""
        return self.__holding(self.data.to(*args, **kwargs))

    def cuda(self, *args: Any, **kwargs: Any) -> Self:
        """Moves the data to a GPU."""
        return self.__holding(self.data.cuda(*args, **kwargs))

    def cpu(self) -> Self:
        """Moves the data to the CPU."""
        return self.to("cpu")

    def half(self) -> Self:
        """Converts the data to float16."""
        return self.to(gotensor.float16)

    def float(self) -> Self:
        """Converts the data to float32."""
        return self.to(gotensor.float32)

    def double(self) -> Self:
        """Converts the data to float64."""
        return self.to(gotensor.float64)

    def long(self) -> Self:
        """Converts the data to int64."""
        return self.to(gotensor.int64)

    def int(self) -> Self:
        """Converts the data to int32."""
        return self.to(gotensor.int32)

    def short(self) -> Self:
        """Converts the data to int16."""
        return self.to(gotensor.int16)

    def char(self) -> Self:
        """Converts the data to int8."""
        return self.to(gotensor.int8)

    def byte(self) -> Self:
        """Converts the data to uint8."""
        return self.to(gotensor.uint8)

    def pin_memory(self) -> Self:
        """Copies all but batch_sizes, which never goes to a GPU, to page-locked memory."""
        orders = (self.sorted_indices, self.unsorted_indices)
        pinned = (None if order is None else order.pin_memory() for order in orders)
        return type(self)(self.data.pin_memory(), self.batch_sizes, *pinned)

    def is_pinned(self) -> bool:
        """Whether the data is in page-locked memory."""
        return self.data.is_pinned()

    def __holding(self, data: Tensor) -> Self:
        if data is self.data:
            return self
        orders = (self.sorted_indices, self.unsorted_indices)
        moved = (None if order is None else order.to(data.device) for order in orders)
        return type(self)(data, self.batch_sizes, *moved)


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """Returns the order that undoes a permutation."""
    return None if permutation is None else permutation.argsort()


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Packs (length, batch, ...). With enforce_sorted, the longest sequences must come first."""
    lengths = gotensor.as_tensor(lengths, dtype=gotensor.int64, device="cpu")
    padded = input.transpose(0, 1) if batch_first else input
    if padded.dim() < 2 or padded.numel() == 0 or lengths.shape != (padded.size(1),):
        raise RuntimeError(
            "pack_padded_sequence: expected a batch with elements and one length for each "
            f"sequence, got shapes {list(input.shape)} and {list(lengths.shape)}"
        )
    order = None
    if not enforce_sorted:
        lengths, order = lengths.sort(descending=True)
        order = order.to(input.device)
        padded = padded.index_select(1, order)
    counts = lengths.tolist()
    if counts != sorted(counts, reverse=True):
        raise RuntimeError(
            "pack_padded_sequence: sort by falling length, or pass enforce_sorted=False"
        )
    if counts[-1] < 1 or counts[0] > len(padded):
        raise RuntimeError(
            f"pack_padded_sequence: lengths must be from 1 to {len(padded)}, "
            f"got {counts[-1]} to {counts[0]}"
        )
    present = gotensor.arange(counts[0], device="cpu")[:, None] < lengths
    data = padded.flatten(0, 1).index_select(0, _rows(present, input))
    return PackedSequence(data, present.sum(1), order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns (length, batch, ...) and the lengths, with the batch in its order before packing."""
    data, batch_sizes, _, order = sequence
    steps = len(batch_sizes) if total_length is None else total_length
    if steps < len(batch_sizes):
        raise ValueError(
            f"pad_packed_sequence: {total_length=}, but a sequence has {len(batch_sizes)}"
        )
    batch = int(batch_sizes[0])
    present = gotensor.arange(batch, device="cpu") < batch_sizes[:, None]
    blank = data.new_full((steps * batch, *data.shape[1:]), padding_value)
    padded = blank.index_copy(0, _rows(present, data), data).unflatten(0, (steps, batch))
    lengths = present.sum(0)
    if batch_first:
        padded = padded.transpose(0, 1)
    if order is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, order), lengths[order.cpu()]


def _rows(present: Tensor, data: Tensor) -> Tensor:
    """Returns where the elements of a (length, batch) mask are once those two are flattened."""
    return present.flatten().nonzero().squeeze(1).to(data.device)


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stacks sequences into (length, batch, ...), each padded to the longest."""
    sequences = list(sequences)
    if not sequences:
        raise RuntimeError("pad_sequence: expected at least one sequence")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"pad_sequence: padding_side is 'left' or 'right', got {padding_side!r}")
    first, longest = sequences[0], max(map(len, sequences))
    filler = first.new_full((longest, *first.shape[1:]), padding_value)
    pairs = ([sequence.to(first), filler[len(sequence) :]] for sequence in sequences)
    padded = [gotensor.cat(pair if padding_side == "right" else pair[::-1]) for pair in pairs]
    return gotensor.stack(padded, 0 if batch_first else 1)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """Undoes pad_sequence."""
    sequences = padded_sequences.unbind(0 if batch_first else 1)
    return [s[: int(length)].clone() for s, length in zip(sequences, lengths, strict=True)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Packs a list of sequences."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undoes pack_sequence."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
