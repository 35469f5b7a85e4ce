"""How a stack of recurrent layers checks and orders its input and its state."""

from collections.abc import Sequence
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn.modules._recurrence import state_parts
from gotensor.nn.modules.module import Module


class _StackArguments(Module):
    """The methods of RNNBase that a subclass with its own forward calls.

    The input is a batch, or else packed data with its batch_sizes. A state is a tensor, or in an
    LSTM the pair (hidden, cell).
    """

    mode: str
    input_size: int
    hidden_size: int
    proj_size: int
    num_layers: int
    batch_first: bool
    bidirectional: bool

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        """Raises unless the input and the state suit the layer and each other."""
        self.check_input(input, batch_sizes)
        name = self._get_name()
        state = state_parts(name, hidden, 2 if self.mode == "LSTM" else 1)
        size = self.get_expected_hidden_size(input, batch_sizes)
        self.check_hidden_size(state[0], size, name + ": expected a state of shape {}, got {}")
        if self.mode == "LSTM":
            size = self.get_expected_cell_size(input, batch_sizes)
            self.check_hidden_size(state[1], size, name + ": expected cells of shape {}, got {}")

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        """Raises unless the input has the layer's dtype, dimensions and number of features."""
        name, shape = self._get_name(), list(input.shape)
        # Not by attribute, which would run a parametrization once more.
        weight = self._parameters.get("weight_ih_l0")
        mixed = weight is not None and weight.dtype != input.dtype
        if mixed and not gotensor.is_autocast_enabled(input.device.type):
            raise ValueError(f"{name}: the input must have the weights' dtype, got {input.dtype}")
        if len(shape) != (rank := 3 if batch_sizes is None else 2):
            raise RuntimeError(f"{name}: expected {rank} dimensions, got shape {shape}")
        if shape[-1] != self.input_size:
            raise RuntimeError(f"{name}: expected {self.input_size} features, got {shape[-1]}")

    def check_hidden_size(
        self,
        hx: Tensor,
        expected_hidden_size: Sequence[int],
        msg: str = "expected a state of shape {}, got {}",
    ) -> None:
        """Raises unless hx has that shape. msg has a field for it, and one for the shape of hx."""
        if hx.shape != tuple(expected_hidden_size):
            raise RuntimeError(msg.format(expected_hidden_size, list(hx.shape)))

    def get_expected_hidden_size(
        self, input: Tensor, batch_sizes: Tensor | None
    ) -> tuple[int, int, int]:
        """Returns the shape of the hidden state that goes with an input."""
        return self.__state_shape(input, batch_sizes, self.proj_size or self.hidden_size)

    def get_expected_cell_size(
        self, input: Tensor, batch_sizes: Tensor | None
    ) -> tuple[int, int, int]:
        """Returns the shape of an LSTM's cell state that goes with an input."""
        return self.__state_shape(input, batch_sizes, self.hidden_size)

    def __state_shape(
        self, input: Tensor, batch_sizes: Tensor | None, width: int
    ) -> tuple[int, int, int]:
        if batch_sizes is None:
            batch = input.size(0 if self.batch_first else 1)
        else:
            batch = int(batch_sizes[0])
        return self.num_layers * (2 if self.bidirectional else 1), batch, width

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        """Returns the state with its batch in that order, or as it is for None."""
        if permutation is None:
            return hx
        if self.mode == "LSTM":
            return tuple(part.index_select(1, permutation) for part in hx)
        return hx.index_select(1, permutation)
