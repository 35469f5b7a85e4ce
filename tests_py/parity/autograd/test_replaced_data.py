"""A weight that is given other data before backward has PyTorch's effect on the gradients."""

import pytest

from parity.support.side_by_side import compare
from support.outcomes import snippets

LAYERS = {
    "Linear(4, 4)": (3, 4),
    "Linear(4, 4, bias=False)": (2, 3, 4),
    "Conv1d(4, 4, 2)": (2, 4, 3),
    "ConvTranspose2d(4, 4, 2)": (2, 4, 3, 3),
    "PReLU()": (3,),
    "PReLU(4)": (3, 4, 2),
    "TransformerEncoderLayer(4, 2, 8, 0.0)": (3, 2, 4),
    "utils.parametrizations.weight_norm(Linear(4, 4))": (3, 4),
    "utils.parametrizations.weight_norm(Conv1d(4, 4, 2), dim=1)": (2, 4, 3),
    "utils.parametrizations.weight_norm(Conv1d(4, 4, 2), dim=2)": (2, 4, 3),
    "RNNCell(4, 4)": (3, 4),
    "GRUCell(4, 4)": (3, 4),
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


# The weights are the vector v, the matrix w and the batch b. `x(...)` makes an input.
USES = [
    use.strip()
    for line in snippets("""
        x(2, 3, 4) @ v; x(2, 4, 3).mT @ v; v @ x(2, 4, 3); v @ x(2, 3, 4).mT; x(2, 3, 4) @ w
        x(3, 2, 4).transpose(0, 1) @ w; w @ x(2, 4, 3); x(3, 4) @ b; b @ x(4); x(4) @ b
        T.addmm(v, x(3, 4), w); T.addmv(x(3), x(3, 4), v); T.addmv(v, w, x(4), alpha=2)
        T.addr(w, v, x(4), beta=2); T.addr(w, x(4), v, beta=0); T.addbmm(v, x(2, 3, 4), b)
        T.bmm(x(2, 3, 4), b); T.einsum("ij,jk", x(3, 4), w); x(4) * w; x(4) / (w + 9)
        F.bilinear(x(3, 4), x(3, 4), b, v[:2]); F.bilinear(x(2, 3, 4), x(2, 3, 4), b)
        F.embedding_bag(T.tensor([[0, 1], [3, 1]]), w, mode="sum", per_sample_weights=x(2, 2))
        F.embedding_bag(T.arange(4), x(4, 2), T.tensor([0, 1]), mode="sum", per_sample_weights=v)
        T.cdist(x(3, 4), w); T.cdist(x(30, 4), w); F.cosine_similarity(x(4, 4), w)
    """)
    for use in line.split(";")
]


@pytest.mark.parametrize("trained", [True, False])
@pytest.mark.parametrize("use", USES)
def test_a_weight_in_a_product(use, trained):
    def run(library):
        def leaf(*shape, tracked=True):
            leaves.append(library.randn(shape, dtype=library.float64, requires_grad=tracked))
            return leaves[-1]

        leaves = []
        shapes = {"v": (4,), "w": (4, 4), "b": (2, 4, 4)}
        weights = {name: leaf(*shape, tracked=trained) for name, shape in shapes.items()}
        loss = eval(use, {"T": library, "F": library.nn.functional, "x": leaf, **weights}).sin()
        for weight in weights.values():
            weight.data = weight.data.sign()
        loss.sum().backward()
        return [each.grad for each in leaves]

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
