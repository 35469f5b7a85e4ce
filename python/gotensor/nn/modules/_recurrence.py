"""The arithmetic of recurrent layers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F

# The hidden state, followed in an LSTM by the cell state.
State = tuple[Tensor, ...]


class Weights(NamedTuple):
    """The parameters of one layer in one direction."""

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None
    bias_hh: Tensor | None
    weight_hr: Tensor | None = None


def _lstm(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    admit, keep, candidate, emit = (from_input + from_hidden).chunk(4, -1)
    cell = (keep.sigmoid() * state[1]).addcmul(admit.sigmoid(), candidate.tanh())
    return emit.sigmoid() * cell.tanh(), cell


def _gru(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    size = state[0].size(-1)
    input_gates, input_candidate = from_input.split(2 * size, -1)
    hidden_gates, hidden_candidate = from_hidden.split(2 * size, -1)
    reset, keep = (input_gates + hidden_gates).sigmoid().chunk(2, -1)
    return (input_candidate.addcmul(reset, hidden_candidate).tanh().lerp(state[0], keep),)


# For each mode, its number of gates and how it gets from one state to the next.
MODES: dict[str, tuple[int, Callable[[Tensor, Tensor, State], State]]] = {
    "LSTM": (4, _lstm),
    "GRU": (3, _gru),
    "RNN_TANH": (1, lambda from_input, from_hidden, _: ((from_input + from_hidden).tanh(),)),
    "RNN_RELU": (1, lambda from_input, from_hidden, _: ((from_input + from_hidden).relu(),)),
}


def advance(mode: str, from_input: Tensor, state: State, weights: Weights) -> State:
    """Takes one step, given the input's product with weight_ih."""
    from_hidden = F.linear(state[0], weights.weight_hh, weights.bias_hh)
    state = MODES[mode][1](from_input, from_hidden, state)
    if weights.weight_hr is None:
        return state
    return F.linear(state[0], weights.weight_hr), *state[1:]


def scan(
    mode: str,
    data: Tensor,
    batch_sizes: Sequence[int],
    start: State,
    weights: Weights,
    reverse: bool,
) -> tuple[Tensor, State]:
    """Runs a layer over packed data, and returns its packed output and the last states."""
    # One product for all steps is much faster than one for each.
    steps = F.linear(data, weights.weight_ih, weights.bias_ih).split(list(batch_sizes))
    state, outputs = start, []
    for step in reversed(steps) if reverse else steps:
        active = len(step)
        whole = active == len(state[0])
        moved = advance(mode, step, state if whole else tuple(s[:active] for s in state), weights)
        outputs.append(moved[0])
        if not whole:
            # The sequences that have ended, or in reverse haven't begun, keep their state.
            pairs = zip(moved, state, strict=True)
            moved = tuple(gotensor.cat([new, old[active:]]) for new, old in pairs)
        state = moved
    return gotensor.cat(outputs[::-1] if reverse else outputs), state


def starting_state(name: str, hx: object, shapes: list[tuple[int, ...]], input: Tensor) -> State:
    """Returns the state that a caller gave, which must have those shapes, or else zeros."""
    if hx is None:
        return tuple(input.new_zeros(shape) for shape in shapes)
    state = tuple(hx) if len(shapes) > 1 and isinstance(hx, tuple | list | Tensor) else (hx,)
    tensors = tuple(part for part in state if isinstance(part, Tensor))
    found = [tuple(part.shape) if isinstance(part, Tensor) else type(part) for part in state]
    if found != shapes:
        raise RuntimeError(f"{name}: expected a state of tensors shaped {shapes}, got {found}")
    mixed = any(part.dtype != input.dtype for part in tensors)
    if mixed and not gotensor.is_autocast_enabled(input.device.type):
        raise RuntimeError(f"{name}: the state must have the input's dtype, {input.dtype}")
    return tensors
