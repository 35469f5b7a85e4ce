"""State dicts pass through wrappers, and conversions treat parameters, as in PyTorch."""

import copy
from functools import partial
from importlib import import_module

import pytest

from parity.support.side_by_side import compare

pytestmark = pytest.mark.filterwarnings("ignore")


def model_and_tools(T):
    T.manual_seed(0)
    model = T.nn.Sequential(T.nn.Linear(2, 2), T.compile(T.nn.BatchNorm1d(2), backend="eager"))
    return model, import_module(f"{T.__name__}.distributed.checkpoint.state_dict")


@pytest.mark.parametrize("options", [{}, {"ignore_frozen_params": True}, {"cpu_offload": True}])
def test_keys_leave_out_the_wrappers(options):
    def run(T):
        model, tools = model_and_tools(T)
        model[0].bias.requires_grad = False
        state = tools.get_model_state_dict(model, options=tools.StateDictOptions(**options))
        return [sorted(state), [state[key] for key in sorted(state)]]

    compare(run)


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_state_loads_through_the_wrappers(device):
    def run(T):
        model, tools = model_and_tools(T)
        state = {key: value + 1 for key, value in tools.get_model_state_dict(model).items()}
        weight = model[0].to(device).weight
        options = tools.StateDictOptions(full_state_dict=device == "meta")
        tools.set_model_state_dict(model, state, options=options)
        return [model[0].weight is weight, list(model.state_dict().values())]

    compare(run)


def test_only_a_strict_load_needs_every_key():
    def run(T):
        model, tools = model_and_tools(T)
        with pytest.raises(RuntimeError):
            tools.set_model_state_dict(model, {"other": T.ones(1)})
        lenient = tools.StateDictOptions(strict=False)
        return list(tools.set_model_state_dict(model, {"other": T.ones(1)}, options=lenient))

    compare(run)


@pytest.mark.parametrize("way", ["overwrite", "swap"])
@pytest.mark.parametrize("change", ["double", "meta", "assign"])
def test_future_settings_choose_whether_parameters_keep_their_identity(way, change):
    def run(T):
        T.manual_seed(0)
        choose = getattr(T.__future__, f"set_{way}_module_params_on_conversion")
        layer = T.nn.Linear(2, 1)
        weight, weight.grad = layer.weight, T.ones(1, 2)
        choose(True)
        try:
            if change == "assign":
                layer.load_state_dict(T.nn.Linear(2, 1).state_dict(), assign=True)
            else:
                layer.to(T.float64 if change == "double" else "meta")
        finally:
            choose(False)
        return [layer.weight is weight, repr(weight), repr(layer.weight), repr(layer.weight.grad)]

    compare(run)


@pytest.mark.parametrize("kind", ["REENTRANT", "NO_REENTRANT", "offload"])
def test_activation_wrappers_change_neither_keys_nor_gradients(kind):
    def run(T):
        model, tools = model_and_tools(T)
        path = "distributed.algorithms._checkpoint.checkpoint_wrapper"
        wrappers = import_module(f"{T.__name__}.{path}")
        model[1] = T.nn.Sequential(T.nn.Tanh(), T.nn.Linear(2, 1))
        state, calls = {key: value * 2 for key, value in model.state_dict().items()}, []
        model[0].register_forward_pre_hook(lambda *_: calls.append("ran"))
        wrap = wrappers.offload_wrapper
        if kind != "offload":
            impl = wrappers.CheckpointImpl[kind]
            wrap = partial(wrappers.checkpoint_wrapper, checkpoint_impl=impl)
        wrappers.apply_activation_checkpointing(model, wrap, lambda m: type(m) is not T.nn.Tanh)
        model = copy.deepcopy(model)
        model.load_state_dict(state)
        x = T.ones(3, 2, requires_grad=True)
        model[1](model[0](input=x)).sum().backward()
        gradients = [x.grad, model[0].weight.grad, model[1][1].weight.grad]
        model[0].bias.requires_grad = False
        unfrozen = tools.StateDictOptions(ignore_frozen_params=True)
        keys = [
            list(model.state_dict()),
            list(dict(model[1].named_parameters())),
            list(tools.get_model_state_dict(model, options=unfrozen)),
        ]
        return [calls, gradients, keys]

    compare(run)
