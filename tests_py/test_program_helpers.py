"""The small helpers, often private ones, that programs import beside the main interface."""

import pytest

import gotensor
from gotensor import nn


def test_fork_rng_puts_the_generator_back(device):
    with pytest.raises(KeyError), gotensor.random.fork_rng():
        inside = gotensor.rand(3, device=device)
        raise KeyError
    assert gotensor.rand(3, device=device).equal(inside)
    with gotensor.random.fork_rng(enabled=False):
        inside = gotensor.rand(3, device=device)
    assert not gotensor.rand(3, device=device).equal(inside)


def test_fork_rng_decorates_a_function():
    draw = gotensor.random.fork_rng(devices=[])(lambda: gotensor.rand(3))
    assert draw().equal(draw())


def test_gather_undoes_scatter(cuda):
    x = gotensor.arange(6.0).view(3, 2)
    parts = nn.parallel.scatter({"x": x, "more": [x, None]}, [0, 0])
    assert [(len(part["x"]), part["x"].is_cuda) for part in parts] == [(2, True), (1, True)]
    whole = nn.parallel.gather(parts, -1)
    assert whole["x"].equal(x)
    assert whole["more"][1] is None
    inputs, options = nn.parallel.scatter_gather.scatter_kwargs((x,), {"n": 1}, [0, 0])
    assert ([len(each[0]) for each in inputs], options) == ([2, 1], ({"n": 1}, {"n": 1}))


def test_only_other_classes_can_have_a_torch_function():
    class Wrapper:
        __torch_function__ = None

    x, overrides = gotensor.ones(1), gotensor.overrides
    assert [overrides.is_tensor_like(each) for each in (x, Wrapper(), 1)] == [True, True, False]
    assert not overrides.has_torch_function((x, nn.Parameter(x), 1))
    assert overrides.has_torch_function_variadic(x, Wrapper())


def test_a_module_can_go_on_to_its_other_bases():
    class Named:
        def __init__(self, name):
            self.name = name

    class Both(nn.Module, Named):
        call_super_init = True

    assert Both("a").name == "a"
    with pytest.raises(TypeError, match="no arguments"):
        nn.Module("a")


def test_private_names_answer():
    from gotensor.cuda.amp.grad_scaler import GradScaler

    assert GradScaler is gotensor.cuda.amp.GradScaler
    assert gotensor._C._get_tracing_state() is None
    assert gotensor.version.__version__ in gotensor.__config__.show()
    assert nn.functional._Reduction.get_enum("sum") == 2
    assert nn.modules.conv._pair(3) == (3, 3)
    assert nn.init._no_grad_normal_(nn.Parameter(gotensor.ones(1)), 2, 0).item() == 2
    assert nn.init._no_grad_uniform_(nn.Parameter(gotensor.ones(1)), 3, 3).item() == 3
    assert gotensor.fx.wrap(len) is len
    with pytest.raises(NotImplementedError, match="C"):
        gotensor.utils.cpp_extension.load("op", ["op.cpp"])
    for owner in (gotensor, gotensor._C, nn.functional):
        assert not hasattr(owner, "_foreach_nothing")


def test_foreach_refuses_lists_of_two_lengths():
    x = gotensor.ones(1)
    with pytest.raises(RuntimeError, match="one length"):
        gotensor._foreach_add_([x, x], [x])
    assert x.item() == 1


def test_foreach_takes_a_vector_only_as_the_factors_of_addcmul():
    pair, factors = [gotensor.ones(2)] * 2, gotensor.tensor([1.0, 2])
    assert [x[0] for x in gotensor._foreach_addcmul(pair, pair, pair, factors)] == [2, 3]
    with pytest.raises(RuntimeError, match="one number"):
        gotensor._foreach_add(pair, factors)
