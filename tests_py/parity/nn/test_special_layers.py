"""Bags, adaptive softmax, lazy layers, parametrizations, global hooks and averaged models."""

import copy
from contextlib import ExitStack

import pytest

from parity.support.side_by_side import compare, evaluate, forward_and_backward

ADAPTIVE = "AdaptiveLogSoftmaxWithLoss(16, 10, [2, 5], 2, True)"
NORMS = "nn.utils.parametrizations"
LAYERS = [
    ("EmbeddingBag(5, 3)", "randint(5, (2, 4))"),
    ("EmbeddingBag(5, 3, 1., mode='sum', padding_idx=-1)", "torch.arange(5), torch.arange(2)"),
    (ADAPTIVE, "randn(8, 16), randint(10, (8,))"),
    (ADAPTIVE, "randn(16), torch.tensor(3)"),
    ("FractionalMaxPool2d(2, 3, return_indices=True)", "randn(2, 2, 6, 7)"),
    ("FractionalMaxPool3d(2, output_ratio=.5)", "randn(2, 2, 6, 7, 5)"),
    ("Sequential(LazyLinear(3), LazyBatchNorm1d(), LazyLinear(2, False))", "randn(6, 4)"),
    ("LazyConv2d(4, 3, groups=2, padding=1)", "randn(6, 4, 4)"),
    ("LazyConvTranspose1d(4, 3, 2, groups=2)", "randn(2, 6, 4)"),
    ("LazyInstanceNorm2d()", "randn(2, 3, 4, 4)"),
    ("LazyBatchNorm3d(affine=False).double()", "randn(2, 3, 2, 2, 2).double()"),
    (f"{NORMS}.weight_norm(Conv1d(2, 3, 2))", "randn(2, 2, 4)"),
    (f"{NORMS}.weight_norm(GRU(2, 3), 'weight_hh_l0', None)", "randn(2, 2, 2)"),
    (f"{NORMS}.spectral_norm(Linear(30, 20), n_power_iterations=2)", "randn(2, 30)"),
    (f"{NORMS}.spectral_norm(ConvTranspose1d(20, 30, 2)).eval()", "randn(2, 20, 4)"),
    ("nn.utils.parametrize.register_parametrization(Linear(2, 2), 'bias', Tanh())", "randn(2)"),
    ("nn.utils.skip_init(Linear, 2, 2).apply(lambda m: m.reset_parameters())", "randn(2)"),
]


@pytest.mark.parametrize(("module", "inputs"), LAYERS)
def test_layers_match(module, inputs):
    compare(lambda library: forward_and_backward(library, module, inputs))


def test_adaptive_softmax_predicts():
    def run(library):
        layer, inputs = evaluate(library, f"{ADAPTIVE}, 3 * randn(30, 16)")
        return layer.log_prob(inputs), layer.predict(inputs)

    compare(run)


def test_lazy_layers_print_copy_load_and_keep_their_parameters():
    def run(library):
        text = "Sequential(LazyConv1d(2, 1), LazyBatchNorm1d(), LazyLinear(1))"
        model, twin = evaluate(library, text), evaluate(library, text)
        twin[0], before = copy.deepcopy(twin[0]), repr([model, model.state_dict()])
        with pytest.raises(ValueError):
            library.nn.init.normal_(model[0].weight)
        optimizer = library.optim.SGD(model.parameters(), lr=0.1)
        model(library.randn(3, 4, 5)).sum().backward()
        optimizer.step()
        twin.load_state_dict(model.state_dict())
        kinds = [type(tensor).__name__ for tensor in twin.state_dict(keep_vars=True).values()]
        return before, kinds, twin(library.randn(3, 4, 5)), repr(model)

    compare(run)


@pytest.mark.parametrize("leave", [True, False])
def test_parametrizations_chain_take_assignments_and_come_off(leave):
    def run(library):
        nn, parametrize, calls = library.nn, library.nn.utils.parametrize, []

        class Double(nn.Module):
            def forward(self, x):
                calls.append(1)
                return 2 * x

            def right_inverse(self, x):
                return x / 2

        layer = nn.Linear(2, 2)
        weight = layer.weight
        for name in ("weight", "weight", "bias"):
            parametrize.register_parametrization(layer, name, Double())
        layer.weight = library.ones(2, 2)
        twin = copy.deepcopy(layer)
        calls.clear()
        with parametrize.cached():
            assert layer.weight is layer.weight and len(calls) == 2
        assert twin.weight.eq(1).all()
        for name in ("weight", "bias"):
            parametrize.remove_parametrizations(layer, name, leave)
        return layer.weight is weight, repr(layer), layer.state_dict(), twin.state_dict()

    compare(run)


def test_the_newer_weight_norm_loads_the_older_ones_keys():
    def run(library):
        layer = evaluate(library, f"{NORMS}.weight_norm(Linear(2, 3, False))")
        layer.load_state_dict({"weight_g": library.rand(3, 1), "weight_v": library.rand(3, 2)})
        return library.nn.utils.parametrize.remove_parametrizations(layer, "weight").state_dict()

    compare(run)


def test_global_hooks_run_before_a_modules_own():
    def run(library):
        model, seen = evaluate(library, "Sequential(Linear(2, 2), Tanh())"), []
        inputs = library.randn(2, requires_grad=True)
        with ExitStack() as handles:
            for kind in ("forward_pre", "forward", "full_backward_pre", "full_backward"):
                shared = getattr(library.nn.modules.module, f"register_module_{kind}_hook")
                own = getattr(model[0], f"register_{kind}_hook")
                for label, register in ((f"own {kind}", own), (kind, shared)):
                    hook = register(lambda m, *rest, s=label: seen.append([s, repr(m), rest]))
                    handles.enter_context(hook)
            model(inputs).sum().backward()
        model(inputs)
        return seen

    compare(run)


def test_buffers_by_assignment_and_to_empty():
    def run(library):
        module = library.nn.Linear(1, 2)
        module.kept = library.nn.Buffer(library.ones(2))
        module.spare = library.nn.Buffer(library.ones(3), persistent=False)
        old = module.kept
        module.to_empty(device="cpu").kept.zero_()
        return old, list(module.state_dict()), [tuple(b.shape) for b in module.buffers()]

    compare(run)


@pytest.mark.parametrize(
    "options",
    ["", "avg_fn=get_ema_avg_fn(.6)", "multi_avg_fn=get_ema_multi_avg_fn(.6), use_buffers=True"],
)
@pytest.mark.parametrize("anneal", [(3, "cos"), (2, "linear"), (0, "cos")])
def test_averaged_models_match(options, anneal):
    def run(library):
        swa = library.optim.swa_utils
        model = evaluate(library, "Sequential(Linear(2, 3), BatchNorm1d(3))")
        optimizer = library.optim.SGD(model.parameters(), lr=0.1)
        scheduler = swa.SWALR(optimizer, 0.02, *anneal)
        average = eval(f"AveragedModel(model, {options})", vars(swa) | {"model": model})
        for _ in range(5):
            model(library.randn(6, 2)).sin().mean().backward()
            optimizer.step()
            scheduler.step()
            average.update_parameters(model)
        before = copy.deepcopy(average.state_dict())
        swa.update_bn(library.randn(3, 6, 2), average)
        return before, average.state_dict(), list(scheduler.state_dict())

    compare(run)


def test_the_private_base_of_convolutions_takes_the_same_arguments():
    def run(library):
        text = "_ConvNd(2, 4, (3, 2), (1, 1), (1, 2), (1, 1), True, (0, 0), 2, True, 'zeros')"
        layer = evaluate(library, f"nn.modules.conv.{text}")
        return repr(layer), layer.state_dict(), layer._reversed_padding_repeated_twice

    compare(run)


def test_clipping_in_two_steps():
    def run(library):
        layer, utils = library.nn.Linear(2, 2), library.nn.utils
        layer(library.randn(2)).sum().backward()
        total = utils.get_total_norm([parameter.grad for parameter in layer.parameters()], 1)
        utils.clip_grads_with_norm_(layer.parameters(), 0.5, total)
        return total, layer.weight.grad

    compare(run)


def test_a_functional_call_replaces_tied_weights_and_puts_them_back():
    def run(library):
        model = evaluate(library, "Sequential(Linear(2, 2), Tanh(), Linear(2, 2))")
        model[2].weight = model[0].weight
        call, inputs = library.func.functional_call, library.randn(2)
        output = call(model, {"0.weight": 2 * model[0].weight}, inputs)
        output.sum().backward()
        with pytest.raises(RuntimeError):
            call(model, {}, inputs, strict=True)
        return output, model[0].weight.grad, model(inputs)

    compare(run)
