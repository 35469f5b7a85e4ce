"""Pruned, orthogonal and fused weights, and the gradients of convolutions, beside PyTorch's."""

import importlib

import pytest

from parity.support.side_by_side import compare, evaluate


def submodule(library, name):
    return importlib.import_module(f"{library.__name__}.{name}")


def trained(library, module, x):
    optimizer = library.optim.SGD(module.parameters(), lr=0.1)
    for _ in range(2):
        optimizer.zero_grad()
        module(x).sin().sum().backward()
        optimizer.step()
    return module(x), module.state_dict()


PRUNINGS = {
    "identity": lambda lib: (),
    "l1_unstructured": lambda lib: (0.3,),
    "random_unstructured": lambda lib: (5,),
    "ln_structured": lambda lib: (0.4, 2, 0),
    "random_structured": lambda lib: (1, 1),
    "custom_from_mask": lambda lib: (lib.rand(5, 4, 2) > 0.3,),
}


@pytest.mark.parametrize("first", PRUNINGS)
@pytest.mark.parametrize("second", PRUNINGS)
def test_pruning_twice_and_for_good(first, second):
    def run(library):
        prune, layer = submodule(library, "nn.utils.prune"), library.nn.Conv1d(4, 5, 2)
        for name in (first, second):
            getattr(prune, name)(layer, "weight", *PRUNINGS[name](library))
        pruned = prune.is_pruned(layer), trained(library, layer, library.randn(2, 4, 3))
        return pruned, prune.remove(layer, "weight").state_dict(), prune.is_pruned(layer)

    compare(run)


def test_global_pruning_agrees():
    def run(library):
        prune = submodule(library, "nn.utils.prune")
        model = evaluate(library, "Sequential(Linear(4, 5), Linear(5, 3))")
        places = [(model[0], "weight"), (model[1], "weight"), (model[1], "bias")]
        scores = {places[0]: library.rand(5, 4)}
        prune.global_unstructured(places, prune.L1Unstructured, scores, amount=0.3)
        prune.global_unstructured(places, pruning_method=prune.RandomUnstructured, amount=4)
        return trained(library, model, library.randn(2, 4))

    compare(run)


@pytest.mark.parametrize("amount", [-1, 1.5, 21, "1"])
def test_a_bad_amount_leaves_the_module_whole(amount):
    def run(library):
        layer = library.nn.Linear(4, 5)
        with pytest.raises((TypeError, ValueError)) as caught:
            submodule(library, "nn.utils.prune").l1_unstructured(layer, "weight", amount)
        return caught.type, sorted(layer.state_dict())

    compare(run)


@pytest.mark.parametrize("size", [(4, 4), (3, 5), (5, 3)])
@pytest.mark.parametrize("kind", [None, "matrix_exp", "cayley", "householder"])
@pytest.mark.parametrize("based", [True, False])
def test_orthogonal_parametrizations_agree(size, kind, based):
    def run(library):
        layer = library.nn.utils.parametrizations.orthogonal(
            library.nn.Linear(*size), orthogonal_map=kind, use_trivialization=based
        )
        return layer.weight, trained(library, layer, library.randn(2, size[0]))

    compare(run, 1e-4)


@pytest.mark.parametrize(
    ("layer", "fuse"),
    [
        ("Conv1d(3, 4, 2, bias=False)", "conv_bn_eval"),
        ("ConvTranspose1d(3, 4, 2)", "conv_bn_eval"),
        ("Linear(3, 4)", "linear_bn_eval"),
    ],
)
def test_fusing_batch_norm(layer, fuse):
    def run(library):
        norm = library.nn.BatchNorm1d(4)
        trained(library, norm, library.randn(5, 4))
        options = {"transpose": True} if "Transpose" in layer else {}
        fused = getattr(library.nn.utils, f"fuse_{fuse}")
        return fused(evaluate(library, layer).eval(), norm.eval(), **options).state_dict()

    compare(run)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_gradients_of_convolutions(dims):
    def run(library):
        x = library.randn(2, 4, *[6] * dims, requires_grad=True)
        weight = library.randn(6, 2, *[3] * dims, requires_grad=True)
        outer = library.randn(2, 6, *[3] * dims)
        options = {"stride": 2, "padding": 1, "groups": 2}
        of_x = getattr(library.nn.grad, f"conv{dims}d_input")(x.shape, weight, outer, **options)
        of_w = getattr(library.nn.grad, f"conv{dims}d_weight")(x, weight.shape, outer, **options)
        (of_x.sum() + of_w.sum()).backward()
        return of_x, of_w, x.grad, weight.grad

    compare(run, 1e-4)


def test_the_hooks_of_normalised_weights_apply_and_remove_themselves():
    def run(library):
        layer = library.nn.Linear(3, 4)
        submodule(library, "nn.utils.spectral_norm").SpectralNorm.apply(
            layer, "weight", 1, 0, 1e-12
        ).remove(layer)
        lengths = library.norm_except_dim(layer.weight, 1, 1)
        return layer.state_dict(), library._weight_norm(layer.weight, lengths, 1)

    compare(run)
