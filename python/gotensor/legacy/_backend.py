"""The table of functions that each module had as `_backend`, as far as programs called them."""

from types import SimpleNamespace
from typing import Any

from gotensor._C import Tensor
from gotensor.nn import functional
from gotensor.nn.functional import linear


def _embed(indices: Tensor, weight: Tensor, padding_idx: int, *options: Any) -> Any:
    padding = None if padding_idx == -1 else padding_idx
    return functional.embedding(indices, weight, padding, *options)


class Embedding:
    """0.2 and 0.3 called `apply`. Earlier programs make an instance, with the options."""

    apply = staticmethod(_embed)

    def __init__(self, *options: Any) -> None:
        self._options = options

    def __call__(self, indices: Tensor, weight: Tensor) -> Any:
        return _embed(indices, weight, *self._options)


def _projections(
    input: Tensor, hidden: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Any = None, b_hh: Any = None
) -> tuple[Tensor, Tensor]:
    return linear(input, w_ih, b_ih), linear(hidden, w_hh, b_hh)


def _summed(*args: Any, **kwargs: Any) -> Tensor:
    return Tensor.add(*_projections(*args, **kwargs))


def _lstm_cell(input: Tensor, hidden: Any, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
    admit, keep, candidate, emit = _summed(input, hidden[0], *args, **kwargs).chunk(4, 1)
    cell = keep.sigmoid() * hidden[1] + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell


def _gru_cell(input: Tensor, hidden: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    fresh, carried = (part.chunk(3, 1) for part in _projections(input, hidden, *args, **kwargs))
    reset, keep = ((fresh[i] + carried[i]).sigmoid() for i in range(2))
    return (fresh[2] + reset * carried[2]).tanh().lerp(hidden, keep)


CELLS = {
    "GRUCell": _gru_cell,
    "LSTMCell": _lstm_cell,
    "RNNReLUCell": lambda *args, **kwargs: _summed(*args, **kwargs).relu(),
    "RNNTanhCell": lambda *args, **kwargs: _summed(*args, **kwargs).tanh(),
}
BACKEND = SimpleNamespace(Embedding=Embedding, **CELLS)
