"""What recurrent layers and cells have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import gotensor
from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import is_overridden, redirect

# The hidden state, followed in an LSTM by the cell state.
State = tuple[Tensor, ...]


class Weights(NamedTuple):
    """The parameters of one layer in one direction."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None
    bias_hh: Tensor | None
    weight_hr: Tensor | None = None


# Each mode's number of gates.
MODES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


def advance(mode: str, input: Tensor, state: State, weights: Weights) -> State:
    """Takes one step, for an input of ([batch,] features)."""
    if input.dim() == 1:
        batch = advance(mode, input[None], tuple(part[None] for part in state), weights)
        return tuple(part.squeeze(0) for part in batch)
    return scan(mode, input, [len(input)], state, weights, False)[1]


def scan(
    mode: str,
    data: Tensor,
    batch_sizes: Sequence[int],
    start: State,
    weights: Weights,
    reverse: bool,
    padded: bool = False,
) -> tuple[Tensor, State]:
    """Runs a layer over packed data, and returns its packed output and the last states."""
    if is_overridden(data, *start, *weights):
        return redirect(scan, locals())
    if (lowered := _C._autocast(data.device)) is not None and data.dtype != gotensor.float64:
        data = data.to(lowered)
        weights = Weights._make(None if w is None else w.to(lowered) for w in weights)
        if data.is_cuda:
            start = tuple(part.to(lowered) for part in start)
    cell = start[1] if len(start) > 1 else None
    output, *state = _C._recur(mode, data, batch_sizes, reverse, start[0], cell, *weights, padded)
    return output, tuple(state)


def starting_state(name: str, hx: object, shapes: list[tuple[int, ...]], input: Tensor) -> State:
    """Returns the state that a caller gave, which must have those shapes, or else zeros."""
    if hx is None:
        return tuple(input.new_zeros(shape) for shape in shapes)
    state = state_parts(name, hx, len(shapes))
    if (found := [tuple(part.shape) for part in state]) != shapes:
        raise RuntimeError(f"{name}: expected a state of tensors shaped {shapes}, got {found}")
    check_dtypes(name, state, input)
    return state


def state_parts(name: str, hx: object, count: int) -> State:
    """Returns the tensors of a state that is one tensor, or else a sequence of count."""
    parts = tuple(hx) if count > 1 and isinstance(hx, tuple | list | Tensor) else (hx,)
    state = tuple(part for part in parts if isinstance(part, Tensor))
    if not len(state) == len(parts) == count:
        expected = "one tensor" if count == 1 else f"{count} tensors"
        found = ", ".join(type(part).__name__ for part in parts)
        raise RuntimeError(f"{name}: expected a state of {expected}, got {found}")
    return state


def check_dtypes(name: str, state: State, input: Tensor) -> None:
    """Refuses a state of another dtype than the input's, unless autocast will convert them."""
    mixed = any(part.dtype != input.dtype for part in state)
    if mixed and not gotensor.is_autocast_enabled(input.device.type):
        raise RuntimeError(f"{name}: the state must have the input's dtype, {input.dtype}")
