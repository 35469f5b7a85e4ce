"""Recurrent layers, and their single steps."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn import init
from gotensor.nn.modules._printing import changed_settings, settings
from gotensor.nn.modules._recurrence import (
    MODES,
    State,
    Weights,
    advance,
    check_dtypes,
    scan,
    starting_state,
    state_parts,
)
from gotensor.nn.modules._rnn_arguments import _StackArguments
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter
from gotensor.nn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]


class _Recurrent(Module):
    """What layers and cells share."""

    input_size: int
    hidden_size: int

    def reset_parameters(self) -> None:
        """Draws every parameter evenly from within 1 / sqrt(hidden_size) of zero."""
        bound = 1 / math.sqrt(self.hidden_size) if self.hidden_size else 0
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _describe_(self, **usual: Any) -> str:
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *changed_settings(self, usual)])


def _check_rank(layer: Module, input: Tensor, *ranks: int) -> None:
    if input.dim() not in ranks:
        expected = " or ".join(map(str, ranks))
        raise ValueError(
            f"{layer._get_name()}: expected {expected} dimensions, got shape {list(input.shape)}"
        )


def _plain_mode(nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f"nonlinearity is 'tanh' or 'relu', got {nonlinearity!r}")
    return f"RNN_{nonlinearity.upper()}"


class RNNBase(_Recurrent, _StackArguments):
    """A stack of recurrent layers, with dropout between them.

    The input is (length, [batch,] features), has its batch first if batch_first, or is packed. A
    state is (layers * directions, [batch,] features) in each case, and starts at zero by default.
    """

    # For models pickled before the argument existed.
    proj_size = 0

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = float(dropout)
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        self.__check_settings()

        gates, width = MODES[mode] * hidden_size, proj_size or hidden_size
        self._all_weights: list[list[str]] = []
        for layer in range(num_layers):
            features = width * len(self.__directions()) if layer else input_size
            shapes: dict[str, tuple[int, ...]] = {
                "weight_ih": (gates, features),
                "weight_hh": (gates, width),
            }
            if bias:
                shapes |= {"bias_ih": (gates,), "bias_hh": (gates,)}
            if proj_size:
                shapes["weight_hr"] = (proj_size, hidden_size)
            for direction in self.__directions():
                names = [f"{kind}_l{layer}{direction}" for kind in shapes]
                self._all_weights.append(names)
                for name, shape in zip(names, shapes.values(), strict=True):
                    setattr(
                        self, name, Parameter(gotensor.empty(shape, device=device, dtype=dtype))
                    )
        self.reset_parameters()

    def __check_settings(self) -> None:
        name = self._get_name()
        if self.mode not in MODES:
            raise ValueError(f"{name}: mode is one of {', '.join(MODES)}, got {self.mode!r}")
        if min(self.input_size, self.hidden_size, self.num_layers) < 1:
            sizes = settings(self, "input_size", "hidden_size", "num_layers")
            raise ValueError(f"{name}: sizes must be positive, got {sizes}")
        if self.proj_size and not (self.mode == "LSTM" and 0 < self.proj_size < self.hidden_size):
            raise ValueError(f"{name}: only an LSTM has a proj_size, from 0 to below hidden_size")
        if not 0 <= self.dropout <= 1:
            raise ValueError(f"{name}: dropout must be in [0, 1], got {self.dropout}")
        if self.dropout and self.num_layers == 1:
            warnings.warn(f"{name}: dropout goes between layers, and there is one", stacklevel=4)

    def __directions(self) -> tuple[str, ...]:
        return ("", "_reverse") if self.bidirectional else ("",)

    @property
    def all_weights(self) -> list[list[Parameter]]:
        """The parameters of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def __getattr__(self, name: str) -> Any:
        # Wrappers that drop weights read these two, and may assign them.
        if name == "_flat_weights_names":
            return [name for names in self._all_weights for name in names]
        if name == "_flat_weights":
            return [getattr(self, name, None) for name in self._flat_weights_names]
        return super().__getattr__(name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # PyTorch's list would go stale when a weight is replaced.
        super().__setstate__({k: v for k, v in state.items() if k != "_flat_weights"})

    def flatten_parameters(self) -> None:
        """Does nothing, since no kernel here needs the weights in one block."""

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """Returns the last layer's output at each step, and every layer's last state."""
        if isinstance(input, PackedSequence):
            start = self.__start(hx, input.data, input.batch_sizes)
            start = self.permute_hidden(start, input.sorted_indices)
            data, state = self.__run(input.data, input.batch_sizes.tolist(), start, False)
            return input._replace(data=data), self.permute_hidden(state, input.unsorted_indices)
        _check_rank(self, input, 2, 3)
        run = self.__run_padded if input.dim() == 3 else self.__run_unbatched
        output, state = run(input, hx)
        return output, self.permute_hidden(state, None)

    def __parts(self, hx: Any) -> State:
        return state_parts(self._get_name(), hx, 2 if self.mode == "LSTM" else 1)

    def __joined(self, parts: Iterable[Tensor]) -> Any:
        state = tuple(parts)
        return state if self.mode == "LSTM" else state[0]

    def __start(self, hx: Any, input: Tensor, batch_sizes: Tensor | None) -> Any:
        if hx is None:
            hx = input.new_zeros(self.get_expected_hidden_size(input, batch_sizes))
            if self.mode == "LSTM":
                hx = hx, input.new_zeros(self.get_expected_cell_size(input, batch_sizes))
        self.check_forward_args(input, hx, batch_sizes)
        return hx

    def __run_unbatched(self, input: Tensor, hx: Any) -> tuple[Tensor, Any]:
        if hx is not None:
            parts = self.__parts(hx)
            if any(part.dim() != 2 for part in parts):
                raise RuntimeError(
                    f"{self._get_name()}: an input without a batch needs a state of 2 dimensions, "
                    f"got shapes {[list(part.shape) for part in parts]}"
                )
            hx = self.__joined(part.unsqueeze(1) for part in parts)
        batch_dim = 0 if self.batch_first else 1
        output, state = self.__run_padded(input.unsqueeze(batch_dim), hx)
        return output.squeeze(batch_dim), self.__joined(x.squeeze(1) for x in self.__parts(state))

    def __run_padded(self, input: Tensor, hx: Any) -> tuple[Tensor, Any]:
        start = self.__start(hx, input, None)
        if self.batch_first:
            input = input.transpose(0, 1)
        steps, batch, _ = input.shape
        data, state = self.__run(input.flatten(0, 1), [batch] * steps, start, True)
        output = data.unflatten(0, (steps, batch))
        return output.transpose(0, 1) if self.batch_first else output, state

    def __run(
        self, data: Tensor, batch_sizes: list[int], hx: Any, padded: bool
    ) -> tuple[Tensor, Any]:
        if not batch_sizes:
            raise RuntimeError(f"{self._get_name()}: the sequences have no steps")
        start = self.__parts(hx)
        check_dtypes(self._get_name(), start, data)
        starts = zip(*(part.unbind() for part in start), strict=True)
        ends = []
        for layer in range(self.num_layers):
            if layer and self.dropout:
                data = F.dropout(data, self.dropout, self.training)
            outputs = []
            for direction in self.__directions():
                # By name each time, since wrappers such as weight_norm replace the attributes.
                weights = Weights._make(
                    getattr(self, f"{kind}_l{layer}{direction}", None) for kind in Weights._fields
                )
                output, end = scan(
                    self.mode, data, batch_sizes, next(starts), weights, bool(direction), padded
                )
                outputs.append(output)
                ends.append(end)
            data = gotensor.cat(outputs, 1) if self.bidirectional else outputs[0]
        return data, self.__joined(gotensor.stack(parts) for parts in zip(*ends, strict=True))

    def extra_repr(self) -> str:
        return self._describe_(
            proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )


class RNN(RNNBase):
    """Elman layers: the state is tanh or relu of a linear map of the input and the last state."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            _plain_mode(nonlinearity), input_size, hidden_size, num_layers, *args, **kwargs
        )
        self.nonlinearity = nonlinearity


class GRU(RNNBase):
    """Gated recurrent units. The arguments are those of RNNBase after mode."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)


class LSTM(RNNBase):
    """Long short-term memory, whose state is (hidden, cell). proj_size narrows the hidden one.

    The arguments are those of RNNBase after mode.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)


class RNNCellBase(_Recurrent):
    """The parameters of one step of a recurrent layer with num_chunks gates."""

    bias_ih: Parameter
    bias_hh: Parameter

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        gates = num_chunks * hidden_size
        weight = gotensor.empty(gates, input_size, device=device, dtype=dtype)
        self.weight_ih = Parameter(weight)
        self.weight_hh = Parameter(weight.new_empty(gates, hidden_size))
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, Parameter(weight.new_empty(gates)) if bias else None)
        self.reset_parameters()

    def _step_(self, mode: str, input: Tensor, hx: Any) -> State:
        _check_rank(self, input, 1, 2)
        if input.size(-1) != self.input_size:
            name, shape = self._get_name(), list(input.shape)
            raise RuntimeError(f"{name}: expected {self.input_size} features, got shape {shape}")
        shapes = [(*input.shape[:-1], self.hidden_size)] * (2 if mode == "LSTM" else 1)
        state = starting_state(self._get_name(), hx, shapes, input)
        weights = Weights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return advance(mode, input, state, weights)

    def extra_repr(self) -> str:
        return self._describe_(bias=True)


class RNNCell(RNNCellBase):
    """One step of an RNN, for an input of ([batch,] features)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step_(_plain_mode(self.nonlinearity), input, hx)[0]

    def extra_repr(self) -> str:
        return self._describe_(bias=True, nonlinearity="tanh")


class GRUCell(RNNCellBase):
    """One step of a GRU, for an input of ([batch,] features)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step_("GRU", input, hx)[0]


class LSTMCell(RNNCellBase):
    """One step of an LSTM, for an input of ([batch,] features) and a state of (hidden, cell)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(self, input: Tensor, hx: State | None = None) -> State:
        return self._step_("LSTM", input, hx)
