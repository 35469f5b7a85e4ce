"""autograd.functional, checkpoints and the testing helpers, beside PyTorch's."""

import importlib

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare
from support.outcomes import outcome, snippets


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("name", ["vjp", "jvp", "jacobian", "vhp", "hvp", "hessian"])
def test_functional_derivatives_agree(name, create_graph):
    def run(library):
        method = getattr(library.autograd.functional, name)
        x, y, unused = library.rand(2, 3, requires_grad=True), library.rand(3), library.rand(())

        def function(a, b, _=None):
            return (a.exp() * b**3).sum() if "h" in name else (a.sin() * b, b**2)

        def call(f, inputs):
            like = f(*inputs) if isinstance(inputs, tuple) else f(inputs)
            like = like if name == "vjp" else inputs
            v = tuple(map(library.rand_like, like)) if isinstance(like, tuple) else like * 2
            return method(f, inputs, *[v][: "v" in name], create_graph=create_graph)

        with library.no_grad():
            results = call(function, (x, y, unused)), call(function, (x, x))
        single = call(lambda a: (a**4).sum(), x)
        last = single[1] if "v" in name else single
        return results, single, last.requires_grad and library.autograd.grad(last.sum(), x)

    compare(run)


def test_batched_gradients_agree():
    def run(library):
        x, unused = (library.rand(3, requires_grad=True) for _ in range(2))
        options = {"is_grads_batched": True, "allow_unused": True}
        return library.autograd.grad(x.cumprod(0), (x, unused), library.rand(4, 3), **options)

    compare(run)


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointed_training_agrees(reentrant):
    def run(library):
        nn, tools = library.nn, importlib.import_module(f"{library.__name__}.utils.checkpoint")
        layers = [(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Tanh()) for _ in range(3)]
        model, x = nn.Sequential(*sum(layers, ())), library.rand(5, 4, requires_grad=True)
        tools.checkpoint_sequential(model, 3, x, use_reentrant=reentrant).sum().backward()
        return x.grad, [p.grad for p in model.parameters()], model.state_dict()

    compare(run, 1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint8", "bool", "complex64"])
@pytest.mark.parametrize(
    "options", [{}, {"low": 0, "high": 2.5, "exclude_zero": True}, {"noncontiguous": True}]
)
def test_make_tensor_draws_the_same_values(dtype, options):
    def run(library):
        x = library.testing.make_tensor(
            3, 4, dtype=getattr(library, dtype), device="cpu", **options
        )
        return x, x.stride()

    compare(run)


CLOSE_OR_NOT = snippets("""
    t(1.0), t(1.000001)
    t(1.0), t(1.0001)  # raises AssertionError
    t(1.0), t(1.1), rtol=0.2, atol=0
    t(1.0), t(1.0), rtol=0.1  # raises ValueError
    t(1.0), t(1)  # raises AssertionError
    t(1.0), t(1), check_dtype=False
    t([1.0]), t(1.0)  # raises AssertionError
    t(nan), t(nan)  # raises AssertionError
    t(nan), t(nan), equal_nan=True
    t(inf), t(inf)
    1, 1.0  # raises AssertionError
    1, 1.0, check_dtype=False
    1.0, 1 + 1e-9
    True, True
    None, None
    None, t(1)  # raises AssertionError
    'a', 'a'  # raises TypeError
    t(1.0), 1.0  # raises TypeError
    [t(1), 2], (t(1), 2)
    [1], [1, 2]  # raises AssertionError
    {'a': 1}, {'b': 1}  # raises AssertionError
    {'a': [t(1)]}, {'a': [t(2)]}  # raises AssertionError
    np.ones(2), np.ones(2)
    np.ones(2), t([1.0, 1.0])  # raises TypeError
    np.float32(1), np.float32(1.000001)  # raises AssertionError
    t(2**60), t(2**60 + 1)  # raises AssertionError
    np.float64(1), 1.0
    t(1j), t(1.1j)  # raises AssertionError
    t([True]), t([False])  # raises AssertionError
    t(1.0).half(), t(1.001).half()
    eye(2), eye(2).t(), check_stride=True  # raises AssertionError
    eye(2).to_sparse(), eye(2)  # raises AssertionError
    eye(2).to_sparse(), eye(2), check_layout=False
    eye(2).to_sparse(), eye(2).to_sparse()
    eye(2).to_sparse(), eye(2).flip(0).to_sparse()  # raises AssertionError
    nn.Parameter(eye(2)), eye(2)
    nn.Parameter(eye(2)), eye(2), allow_subclasses=False  # raises TypeError
    t([]), t([])
""")


@pytest.mark.parametrize("arguments", CLOSE_OR_NOT)
def test_assert_close_decides_alike(arguments):
    form = "t, eye, nn, nan, inf = T.tensor, T.eye, T.nn, T.nan, T.inf; T.testing.assert_close({})"
    assert outcome(gotensor, arguments, form) == outcome(torch, arguments, form)
