"""The transforms' older package."""

import subprocess
import sys

import pytest

import gotensor as T
from gotensor import nn
from gotensor._transforms import functorch
from gotensor.testing import assert_close


def test_the_launcher_serves_it():
    program = "import functorch, torch; assert functorch.vmap is torch.vmap"
    subprocess.run([sys.executable, "-m", "gotensor", "-c", program], check=True)


def test_a_functional_module_keeps_ties_and_leaves_the_original_alone():
    model, x = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)), T.randn(2)
    model[1].weight = model[0].weight
    function, parameters = functorch.make_functional(model)
    function(parameters, x).sum().backward()
    assert model[0].weight.grad is None
    model(x).sum().backward()
    assert_close([p.grad for p in parameters], [p.grad for p in model.parameters()])


def test_an_ensemble_with_buffers():
    models = [nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)) for _ in range(3)]
    with pytest.raises(RuntimeError, match="buffers"):
        functorch.make_functional(models[0])
    function, parameters, buffers = functorch.combine_state_for_ensemble(models)
    x = T.randn(4, 2)
    each = T.vmap(function, (0, 0, None))(parameters, buffers, x)
    assert_close(each, T.stack([model(x) for model in models]), atol=1e-4, rtol=1e-4)
    assert_close(buffers[0], T.stack([model[1].running_mean for model in models]))
