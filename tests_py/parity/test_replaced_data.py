"""A weight that is given other data before backward has PyTorch's effect on the gradients."""

import pytest

from parity.side_by_side import compare

LAYERS = {
    "Linear(4, 4)": (3, 4),
    "Linear(4, 4, bias=False)": (2, 3, 4),
    "Conv1d(4, 4, 2)": (2, 4, 3),
    "RNN(4, 4)": (3, 2, 4),
    "GRU(4, 4)": (3, 2, 4),
    "LSTMCell(4, 4)": (3, 4),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layers_gradient(layer):
    def run(library):
        module = eval(layer, vars(library.nn))
        x = library.randn(LAYERS[layer], requires_grad=True)
        loss = module(x)[0].sin().sum()
        for weight in module.parameters():
            weight.data = weight.data * 2
        loss.backward()
        return x.grad

    compare(run)


def test_a_second_derivative():
    def run(library):
        x, w = (library.randn(3, requires_grad=True) for _ in range(2))
        (first,) = library.autograd.grad((x * w).sin().sum(), x, create_graph=True)
        w.data = w.data * 2
        first.sum().backward()
        return x.grad, w.grad

    compare(run)
