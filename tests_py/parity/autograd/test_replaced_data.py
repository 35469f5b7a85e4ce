"""A weight that is given other data before backward has PyTorch's effect on the gradients."""

import pytest

from parity.support.side_by_side import compare

LAYERS = {
    "Linear(4, 4)": (3, 4),
    "Linear(4, 4, bias=False)": (2, 3, 4),
    "Conv1d(4, 4, 2)": (2, 4, 3),
    "RNN(4, 4)": (3, 2, 4),
    "GRU(4, 4)": (3, 2, 4),
    "LSTMCell(4, 4)": (3, 4),
    "LSTM(4, 4)": (3, 2, 4),
    "LSTM(4, 4, 2, bidirectional=True)": (3, 2, 4),
    "LayerNorm(4)": (3, 4),
    "LayerNorm((2, 4))": (3, 2, 4),
    "RMSNorm(4)": (3, 4),
    "GroupNorm(2, 4)": (3, 4, 5),
    "BatchNorm1d(4)": (3, 4),
    "BatchNorm2d(4)": (3, 4, 2, 2),
    "BatchNorm2d(4).eval()": (3, 4, 2, 2),
    "InstanceNorm1d(4, affine=True)": (3, 4, 5),
}


@pytest.mark.parametrize("trained", [True, False])
@pytest.mark.parametrize("layer", LAYERS)
def test_a_layers_gradient(layer, trained):
    def run(library):
        module = eval(layer, vars(library.nn)).requires_grad_(trained)
        x = library.randn(LAYERS[layer], requires_grad=True)
        loss = module(x)[0].sin().sum()
        for weight in module.parameters():
            weight.data = weight.data * 2
        loss.backward()
        return x.grad, [weight.grad for weight in module.parameters()]

    compare(run)


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize(
    "use", ["h * w", "h @ w", "F.linear(h, w)", "h @ w[0]", "(h * h.sin()) * w"]
)
def test_any_input_is_saved_itself(use, tracked):
    def run(library):
        x, w = library.randn(3, 3, requires_grad=tracked), library.randn(3, 3, requires_grad=True)
        h = x.exp()
        loss = eval(use, {"h": h, "w": w, "F": library.nn.functional}).sum()
        h.data = h.data.sign().t() + w.data
        del h
        loss.backward()
        return x.grad, w.grad

    compare(run)


def test_a_second_derivative():
    def run(library):
        x, w = (library.randn(3, requires_grad=True) for _ in range(2))
        (first,) = library.autograd.grad((x * w).sin().sum(), x, create_graph=True)
        w.data = w.data * 2
        first.sum().backward()
        return x.grad, w.grad

    compare(run)
