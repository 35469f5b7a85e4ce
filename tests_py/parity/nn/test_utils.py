"""Normalised weights, orthogonal values and backward hooks, beside PyTorch's."""

import warnings

import pytest

from parity.support.side_by_side import compare, evaluate


@pytest.mark.parametrize(
    ("kind", "layer", "options"),
    [
        *(("weight", "Conv1d(2, 3, 2)", f"dim={dim}") for dim in (0, 1, 2, None)),
        ("weight", "Linear(4, 3)", "'bias'"),
        *(("spectral", layer, "") for layer in ("Linear(4, 3)", "ConvTranspose1d(2, 3, 2)")),
        ("spectral", "Conv1d(2, 3, 2)", "n_power_iterations=3"),
    ],
)
def test_normalised_weights_agree(kind, layer, options):
    def run(library):
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            module = evaluate(library, f"utils.{kind}_norm({layer}, {options})")
        x = library.randn(3, 2, 4)
        (module(x) * module(x + 1)).sum().backward()
        results = [module.eval()(x), module.state_dict(), [p.grad for p in module.parameters()]]
        getattr(library.nn.utils, f"remove_{kind}_norm")(
            module, "bias" if "bias" in options else "weight"
        )
        return results, module.state_dict(), module(x)

    compare(run)


@pytest.mark.parametrize("shape", [(3, 3), (5, 2), (3, 2, 4), (0, 2)])
def test_orthogonal_values_agree(shape):
    compare(
        lambda library: evaluate(library, f"init.orthogonal_(Parameter(torch.empty{shape}), 2)")
    )


def test_parameters_as_a_vector():
    def run(library):
        layer, utils = library.nn.Linear(2, 3), library.nn.utils
        utils.vector_to_parameters(
            utils.parameters_to_vector(layer.parameters()).flip(0), layer.parameters()
        )
        return layer.state_dict()

    compare(run)


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        ("Linear(3, 2)", "x"),
        ("Linear(3, 2)", "x.detach()"),
        ("Bilinear(3, 3, 2)", "randn(2, 3), x"),
        ("LSTMCell(3, 2)", "x, None"),
        ("MaxPool1d(2, return_indices=True)", "x"),
    ],
)
def test_full_backward_hooks(layer, inputs):
    def run(library):
        module, seen = evaluate(library, layer), []
        x = library.randn(2, 3, requires_grad=True)
        arguments = eval(f"[{inputs}]", {"x": x, "randn": library.randn})

        def doubled(_, gradients, *others):
            seen.append((gradients, others))
            return tuple(None if g is None else 2 * g for g in gradients)

        handles = [
            module.register_full_backward_pre_hook(doubled),
            module.register_full_backward_hook(doubled),
        ]
        for handle in handles:
            output = module(*arguments)
            with warnings.catch_warnings(action="ignore"):
                (output[0] if isinstance(output, tuple) else output).square().sum().backward()
            handle.remove()
        return seen, x.grad, [p.grad for p in module.parameters()]

    compare(run)


def test_the_older_backward_hook_guides_gradients():
    def run(library):
        relu, x = library.nn.ReLU(inplace=True), library.randn(9, requires_grad=True)
        relu.register_backward_hook(lambda _, grad_input, __: (grad_input[0].clamp(min=0),))
        with warnings.catch_warnings(action="ignore"):
            relu(x * 2).backward(library.randn(9))
        return x.grad

    compare(run)


def test_state_dict_hooks():
    def run(library):
        model, seen = evaluate(library, "Sequential(Linear(2, 1))"), []

        def renamer(old, new):
            def rename(_, state, prefix, *rest):
                state[prefix + new] = state.pop(prefix + old) * 2

            return rename

        layer = model[0]
        layer.register_state_dict_pre_hook(lambda _, *args: seen.append(args))
        layer.register_state_dict_post_hook(renamer("bias", "shift"))
        layer.register_load_state_dict_pre_hook(renamer("shift", "bias"))
        layer._register_load_state_dict_pre_hook(lambda state, *_: seen.append(sorted(state)))
        model.register_load_state_dict_post_hook(lambda _, keys: keys.unexpected_keys.clear())
        state = model.state_dict()
        return state, model.load_state_dict(state | {"extra": 1}), layer.bias, seen

    compare(run)
