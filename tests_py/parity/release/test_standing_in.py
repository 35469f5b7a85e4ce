"""As `torch`, classes have PyTorch's names, and the absent names are really PyTorch's."""

import inspect
import json
import pkgutil
from importlib import import_module

import pytest

import gotensor
from gotensor import _absent

HOMES = """
import importlib, inspect, json
homes = {}
for path in PATHS.split():
    module = importlib.import_module(path)
    for name in getattr(module, "__all__", dir(module)):
        value = getattr(module, name, None)
        if inspect.isclass(value) and name[0] != "_":
            homes[f"{path}.{name}"] = value.__module__
    homes[path] = module.__name__
print(json.dumps(homes))
"""
PATHS = """torch torch.nn torch.nn.parallel torch.nn.utils.rnn torch.nn.utils.prune torch.optim
    torch.optim.lr_scheduler torch.optim.swa_utils torch.utils.data torch.autograd torch.amp
    torch.distributions torch.distributions.constraints torch.cuda torch.sparse torch.overrides"""


def test_classes_are_in_pytorchs_modules(run_python):
    program = ["-c", f"PATHS = {PATHS!r}{HOMES}"]
    theirs = json.loads(run_python(program).stdout)
    ours = json.loads(run_python(["-m", "gotensor", *program]).stdout)
    # gotensor has one kind of accelerator, so these two are CUDA's classes.
    shared = ours.keys() & theirs.keys() - {"torch.Event", "torch.Stream"}
    assert len(shared) > 350
    assert {name: ours[name] for name in shared} == {name: theirs[name] for name in shared}


@pytest.mark.filterwarnings("ignore")
def test_each_absent_name_is_of_the_kind_that_it_is_in_pytorch():
    wrong = []
    for module, name in _absent.NAMES:
        path = f"torch.{module}".rstrip(".")
        home = (
            pkgutil.resolve_name(f"torch:{module}") if module == "ops.aten" else import_module(path)
        )
        theirs, ours = getattr(home, name), _absent.find(module, name)
        if inspect.isclass(theirs) and not name.islower() and not inspect.isclass(ours):
            wrong.append(f"{path}.{name}")
    assert wrong == []


LAYERS = """Linear(3,3) Bilinear(2,2,2) Conv2d(2,2,1) ConvTranspose1d(2,2,1) Embedding(3,3) PReLU()
    EmbeddingBag(3,3) LayerNorm(3) RMSNorm(3) GroupNorm(1,3) BatchNorm1d(3) LSTM(2,2) GRUCell(2,2)
    InstanceNorm1d(3,affine=True) MultiheadAttention(4,2,add_bias_kv=True) Transformer(4,2,1,1,4)"""


@pytest.mark.parametrize("layer", LAYERS.split())
def test_replacing_inits_functions_keeps_a_layers_loaded_weights(layer, monkeypatch):
    """transformers resets each layer that it has loaded, with those functions guarded."""
    module = eval(layer, vars(gotensor.nn))
    before = [parameter.detach().normal_().tolist() for parameter in module.parameters()]
    for name in [
        "uniform_",
        "normal_",
        "constant_",
        "ones_",
        "zeros_",
        "xavier_uniform_",
        "xavier_normal_",
    ]:
        monkeypatch.setattr(gotensor.nn.init, name, lambda tensor, *args, **kwargs: tensor)
    monkeypatch.setattr(gotensor.nn.init, "kaiming_uniform_", lambda tensor, **kwargs: tensor)
    (getattr(module, "reset_parameters", None) or module._reset_parameters)()
    assert [parameter.tolist() for parameter in module.parameters()] == before
