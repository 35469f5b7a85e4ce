"""Programs that subclass layers, assign their attributes or patch functional, beside PyTorch."""

import contextlib
import functools
import pickle
import warnings
from unittest import mock

import pytest
import torch

import gotensor
from parity.nn import test_layer_families, test_seeded_layers, test_special_layers
from parity.support.side_by_side import compare, evaluate
from support.outcomes import class_raised

LAYERS = [
    *test_seeded_layers.LAYERS,
    *test_layer_families.CASES,
    *test_special_layers.LAYERS,
    *((f"{start})", inputs) for start, inputs in test_seeded_layers.LOSSES),
]


def functions_called(library, module_text, inputs_text):
    """The names of the functions in functional that a layer calls, and not those that they do."""
    module, inputs = evaluate(library, module_text), evaluate(library, f"[{inputs_text}]")
    functional, called, running = library.nn.functional, set(), []

    def spy(name, function, *args, **kwargs):
        if not running:
            called.add(name)
        running.append(name)
        result = function(*args, **kwargs)
        running.pop()
        return result

    with contextlib.ExitStack() as patches:
        for name in set(gotensor.nn.functional.__all__) & set(dir(torch.nn.functional)):
            patch = functools.partial(spy, name, getattr(functional, name))
            patches.enter_context(mock.patch.object(functional, name, patch))
        module(*inputs)
    return called


@pytest.mark.parametrize(("module", "inputs"), LAYERS)
def test_a_layer_calls_the_patches_that_pytorchs_calls(module, inputs):
    assert functions_called(gotensor, module, inputs) >= functions_called(torch, module, inputs)


def test_a_subclass_keeps_its_own_private_attributes_and_submodules():
    def run(library):
        nn = library.nn
        cell, pool = nn.LSTMCell(2, 3), nn.MaxPool1d(2)
        layer = nn.TransformerEncoderLayer(2, 1, 3, 0)
        cell._step = 0
        pool._pool, layer._residual = nn.Linear(2, 1), nn.Linear(2, 1)
        x = library.randn(3, 2)
        return cell(x), pool(x), pool._pool(x), layer(x), layer._residual(x)

    compare(run)


@pytest.mark.parametrize("padding", [(1, 2), "same", "valid"])
def test_a_convolution_pads_by_the_margins_that_it_holds(padding):
    def run(library):
        layer = library.nn.Conv2d(1, 2, (2, 3), padding=padding, padding_mode="circular")
        x = library.randn(1, 1, 4, 5)
        layer.padding = (3, 3)
        built = repr(layer._reversed_padding_repeated_twice), layer(x)
        layer._reversed_padding_repeated_twice = (1, 1, 0, 0)
        return built, layer(x), pickle.loads(pickle.dumps(layer))(x)

    compare(run)


def test_a_convolution_from_a_pickle_without_margins_works_them_out():
    layer = gotensor.nn.Conv1d(1, 1, 3, padding=2, padding_mode="reflect")
    x = gotensor.randn(1, 4)
    expected = layer(x)
    del layer._reversed_padding_repeated_twice
    assert gotensor.equal(pickle.loads(pickle.dumps(layer))(x), expected)


@pytest.mark.parametrize("bases", [["_ConvTransposeNd"], ["_ConvTransposeMixin", "_ConvNd"]])
def test_the_private_bases_of_transposed_convolutions(bases):
    def run(library):
        class Spread(*(getattr(library.nn.modules.conv, name) for name in bases)):
            def forward(self, x, size):
                extra = self._output_padding(x, size, self.stride, self.padding, (3,), 1, (1,))
                convolve = library.nn.functional.conv_transpose1d
                return convolve(x, self.weight, self.bias, self.stride, self.padding, extra)

        sizes = 2, 4, (3,), (2,), (1,), (1,), True, (0,), 1, True
        with pytest.raises(ValueError, match="zeros"):
            Spread(*sizes, "reflect")
        layer, x = Spread(*sizes, "zeros"), library.randn(1, 2, 4)
        return repr(layer), layer(x, None), layer(x, [8])

    compare(run)


@pytest.mark.parametrize("name", ["Embedding", "EmbeddingBag"])
def test_a_table_zeroes_its_padding_through_a_method_that_can_be_overridden(name):
    def run(library):
        class Marked(getattr(library.nn, name)):
            def _fill_padding_idx_with_zero(self):
                super()._fill_padding_idx_with_zero()
                self.weight.data[self.padding_idx, 0] = 7

        layer = Marked(3, 2, padding_idx=-2)
        built = layer.weight.clone()
        library.nn.init.ones_(layer.weight)
        layer._fill_padding_idx_with_zero()
        return built, layer.weight

    compare(run)


RECURRENT = ["RNN(3, 4)", "GRU(3, 4, 2, batch_first=True)", "LSTM(3, 4, 2, proj_size=2)"]


def recurrent(library, text):
    warnings.filterwarnings("ignore", ".*oneDNN")  # PyTorch says which kernel a projection takes.
    return evaluate(library, text)


@pytest.mark.parametrize("text", [*RECURRENT, "LSTM(3, 4, bidirectional=True)"])
def test_a_recurrent_layers_checks(text):
    def run(library):
        layer, x = recurrent(library, text), library.randn(5, 2, 3)
        state, sizes = layer(x)[1], library.tensor([4, 3, 3])
        small, flat, narrow, double = misfits = x[:1, :1], x[0], x[..., :2], x.double()
        expected = [layer.get_expected_hidden_size]
        if layer.mode == "LSTM":
            expected.append(layer.get_expected_cell_size)
        with pytest.raises(RuntimeError, match=r"^\(1, 2\) and \[5, 2, 3\]$"):
            layer.check_hidden_size(x, (1, 2), "{} and {}")
        return (
            [(size(x, None), size(x.flatten(0, 1), sizes)) for size in expected],
            [layer.check_input(*each) for each in [(x, None), (small, None), (flat, sizes)]],
            [class_raised(layer.check_input, each, None) for each in (flat, narrow, double)],
            [class_raised(layer.check_input, each, sizes) for each in (x, small, narrow, double)],
            [layer.check_forward_args(x, state, None), layer(x, state)],
            [class_raised(layer.check_forward_args, each, state, None) for each in misfits],
            [class_raised(layer, each, state) for each in misfits],
            layer.check_hidden_size(x, (5, 2, 3)),
            class_raised(layer.check_hidden_size, x, (5, 2)),
            [layer.permute_hidden(state, order) for order in (None, library.tensor([1, 0]))],
        )

    compare(run)


@pytest.mark.parametrize("text", RECURRENT)
def test_a_recurrent_layer_runs_the_overrides_of_its_checks(text):
    def run(library):
        layer, seen = recurrent(library, text), []

        class Watched(type(layer)):
            def check_input(self, input, batch_sizes):
                if batch_sizes is None:
                    seen.append(input)

            def permute_hidden(self, hx, permutation):
                seen.append(permutation)
                return super().permute_hidden(hx, permutation)

        layer.__class__ = Watched
        x = library.randn(5, 2, 3)
        packed = library.nn.utils.rnn.pack_sequence([x[:2, 0], x[:, 1], x[:3, 0]], False)
        results = layer(x), layer(x[:, 0])
        padded_calls, state = list(seen), layer(packed)[1]
        seen.clear()
        return results, padded_calls, layer(packed, state)[1], seen

    compare(run)
