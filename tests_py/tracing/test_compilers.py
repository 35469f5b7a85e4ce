"""The wrappers that compilers give, and the errors of what can't be done."""

import copy

import pytest

import gotensor
from gotensor import jit, nn
from gotensor.autograd import profiler


def test_a_compiled_module_has_pytorchs_keys_and_passes_attributes_on():
    model = nn.Linear(2, 1)
    compiled = gotensor.compile(model, mode="max-autotune")
    assert list(compiled.state_dict()) == ["_orig_mod.weight", "_orig_mod.bias"]
    compiled.note = "kept"
    assert model.note == "kept" and compiled.weight is model.weight
    assert not compiled.eval().training and not model.training
    assert not copy.deepcopy(compiled).training
    assert compiled(gotensor.ones(2)).equal(model(gotensor.ones(2)))


@pytest.mark.parametrize(
    "decorator",
    [
        "compile(disable=True)",
        "compiler.disable",
        "_dynamo.disable()",
        "jit.script",
        "jit.ignore",
        "jit.ignore(drop=True)",
        "jit.export",
        "jit.unused",
    ],
)
def test_decorators_return_the_function(decorator):
    assert eval(f"gotensor.{decorator}")(abs) is abs


def test_scripted_modules_share_tensors_and_keep_their_own_mode():
    model = nn.Sequential(nn.Linear(2, 50), nn.Dropout()).eval()
    scripted, traced = jit.script(model), jit.trace(model, gotensor.ones(2))
    assert isinstance(scripted, jit.ScriptModule) and scripted[0].weight is model[0].weight
    expected = model(gotensor.ones(2))
    model.train()
    assert scripted(gotensor.ones(2)).equal(expected)
    assert traced.train()(gotensor.ones(2)).equal(expected)
    assert not copy.deepcopy(scripted).train()(gotensor.ones(2)).equal(expected)


def test_script_methods_and_helpers_run():
    class Scale(jit.ScriptModule):
        factor: jit.Final[int] = 2

        @jit.script_method
        def forward(self, x):
            return jit.annotate(list[int], [jit.wait(jit.fork(abs, x)) * self.factor])

    assert Scale()(-2) == [4]
    assert jit.isinstance({"a": [1]}, dict[str, list[int]] | None)
    assert not jit.isinstance((1, "a"), tuple[int, int])


def test_labels_and_a_disabled_profile_run_their_code():
    with profiler.profile(enabled=False) as result, profiler.record_function("block"):
        assert result is None
    assert gotensor.profiler.record_function("call")(abs)(-1) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("onnx.export(None, (), 'a.onnx')", "no graph"),
        ("jit.load('a.pt')", "TorchScript"),
        ("jit.script(gotensor.nn.ReLU()).save('a.pt')", "TorchScript"),
        ("hub.load('owner/repository', 'model')", "hubconf"),
        ("cuda.CUDAGraph()", "CUDA graphs"),
        ("compile(abs, backend=print)", "backend"),
    ],
)
def test_what_cannot_be_done_says_why(call, cause):
    with pytest.raises(NotImplementedError, match=cause):
        eval(f"gotensor.{call}")
