"""Recurrent layers, packed sequences, attention and Transformers, beside PyTorch's."""

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare, evaluate, forward_and_backward

X = "randn(5, 3, 4)"
CAUSAL = "Transformer.generate_square_subsequent_mask(5)"
PADDING = "torch.arange(5) >= torch.tensor([[5], [2], [4]])"
CASES = [
    *(
        (f"{name}(4, 6{options})", inputs)
        for name in ("RNN", "GRU", "LSTM")
        for options in (
            "",
            ", 2, dropout=.3",
            ", 3, bias=False, batch_first=True, dropout=.3, bidirectional=True",
        )
        for inputs in (X, "randn(5, 4)")
    ),
    ("RNN(4, 6, 2, 'relu', True, True)", f"{X}, randn(2, 5, 6)"),
    ("GRU(4, 6, 2, dropout=.5).eval()", "randn(5, 4), randn(2, 6)"),
    (
        "LSTM(4, 6, 2, bidirectional=True, proj_size=2).double()",
        f"{X}.double(), (randn(4, 3, 2).double(), randn(4, 3, 6).double())",
    ),
    *(
        (f"{name}Cell(4, 6)", x)
        for name in ("RNN", "GRU", "LSTM")
        for x in ("randn(4)", "randn(3, 4)")
    ),
    ("RNNCell(4, 6, False, 'relu')", "randn(3, 4), randn(3, 6)"),
    ("LSTMCell(4, 6, False)", "randn(3, 4), (randn(3, 6), randn(3, 6))"),
    ("MultiheadAttention(4, 2, .3)", f"{X}, {X}, {X}, {PADDING}"),
    (
        "MultiheadAttention(4, 2, 0, False, True, True, 3, 2, True)",
        f"{X}, randn(5, 2, 3), randn(5, 2, 2)",
    ),
    ("MultiheadAttention(4, 1, batch_first=True)", "*randn(3, 5, 4), None, False"),
    ("TransformerEncoderLayer(4, 2, 8)", f"{X}, {CAUSAL}, None, True"),
    ("TransformerEncoderLayer(4, 2, 8, .3, 'gelu', batch_first=True, norm_first=True)", X),
    ("TransformerDecoderLayer(4, 2, 8, .3, GELU(), bias=False)", f"{X}, randn(2, 3, 4), {CAUSAL}"),
    (
        "TransformerEncoder(TransformerEncoderLayer(4, 2, 8), 2, None, False)",
        f"{X}, {CAUSAL}.bool(), {PADDING}",
    ),
    (
        "Transformer(4, 2, 2, 2, 8, batch_first=True)",
        f"randn(3, 5, 4), randn(3, 5, 4), None, {CAUSAL}, None, {PADDING}, None, {PADDING}",
    ),
]


@pytest.mark.parametrize(("module", "inputs"), CASES)
def test_a_layer_has_the_same_values_and_gradients(module, inputs):
    compare(lambda library: forward_and_backward(library, module, inputs))


@pytest.mark.parametrize("name", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("lengths", [[5, 3, 3, 1], [2, 4, 1, 4]])
def test_packed_input_gives_the_same_results(name, lengths):
    def run(library):
        rnn = library.nn.utils.rnn
        layer = getattr(library.nn, name)(3, 2, 2, dropout=0.3, bidirectional=True)
        x, start = (library.randn(4, n, d, requires_grad=True) for n, d in ((6, 3), (4, 2)))
        packed = rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=lengths[0] == 5)
        output, state = layer(packed, (start, -start) if name == "LSTM" else start)
        padded = rnn.pad_packed_sequence(output, True, -1, 7)
        (padded[0].square().sum() + state[1].sum()).backward()
        return output, state, padded, x.grad, start.grad, [p.grad for p in layer.parameters()]

    compare(run)


@pytest.mark.parametrize(
    "call",
    [
        "pad_sequence(S), pad_sequence(S, True, 9, 'left'), pad_sequence([s.long() for s in S])",
        "unpad_sequence(pad_sequence(S), torch.tensor([2, 3, 1]))",
        "pack_sequence(S, False).double(), unpack_sequence(pack_sequence(S, False))",
        "pad_packed_sequence(pack_sequence(S[1:]))",
        "(p := pack_sequence([s.abs() for s in S[1:]])).int(), p.short(), p.char(), p.byte()",
    ],
)
def test_padding_and_packing(call):
    def run(library):
        sequences = [library.randn(length, 2) for length in (2, 3, 1)]
        return eval(call, {**vars(library.nn.utils.rnn), "S": sequences, "torch": library})

    compare(run)


@pytest.mark.parametrize(
    "expression",
    [
        *("LSTM(4, 0)", "GRU(4, 3, proj_size=2)", "RNN(4, 3, 1, 'x')", "LSTM(4, 3, 2, dropout=2)"),
        *("GRU(4, 3)(randn(4))", "GRU(4, 3)(randn(2, 5))", "GRU(4, 3)(randn(0, 2, 4))"),
        *(f"GRU(4, 3)({X}, randn(1, 1, 3))", "GRUCell(4, 3)(randn(2, 4), randn(1, 3))"),
        *("MultiheadAttention(4, 3)", f"Transformer(4, 2, 1, 1, 4)({X}, randn(5, 1, 4))"),
        *(f"utils.rnn.pack_padded_sequence({X}, {n})" for n in ([1, 2, 3], [2, 1, 0], [2, 1])),
        *("BatchNorm2d(3)(randn(2, 3))", "BatchNorm1d(3)(randn(1, 3))", "GroupNorm(2, 3)"),
    ],
)
@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
def test_bad_input_raises_the_same_class(expression):
    with pytest.raises((ValueError, RuntimeError, AssertionError)) as theirs:
        evaluate(torch, expression)
    with pytest.raises(theirs.type):
        evaluate(gotensor, expression)
