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


def test_replicas_on_several_gpus_give_the_gradients_of_the_whole_batch(cuda):
    tied = nn.Linear(2, 2)
    model = nn.Sequential(tied, nn.Tanh(), tied, nn.Linear(2, 2, bias=False)).cuda()
    model[3].weight = tied.weight
    x = gotensor.randn(5, 2)
    expected = gotensor.autograd.grad(model(x.cuda()).square().sum(), list(model.parameters()))

    gpus = [0, gotensor.cuda.device_count() - 1]
    replicas = nn.parallel.replicate(model, gpus)
    outputs = nn.parallel.parallel_apply(replicas, nn.parallel.scatter(x, gpus))
    nn.parallel.gather(outputs, 0).square().sum().backward()

    assert [output.get_device() for output in outputs] == gpus
    assert replicas[1][0].weight is replicas[1][3].weight
    gotensor.testing.assert_close([p.grad for p in model.parameters()], list(expected))
    assert not nn.parallel.replicate(model, gpus, detach=True)[1][0].weight.requires_grad


def test_parallel_apply_makes_each_calls_gpu_the_current_one(cuda):
    def where(*inputs, label=None):
        return gotensor.cuda.current_device(), label

    last = gotensor.cuda.device_count() - 1
    inputs = [(), ({"x": [gotensor.ones(1).cuda(last)]},)]
    found = nn.parallel.parallel_apply([where] * 2, inputs, [{}, {"label": "b"}])
    assert found == [(0, None), (last, "b")]
    with pytest.raises(AssertionError, match="lists of one length"):
        nn.parallel.parallel_apply([where], inputs)


def test_data_parallel_calls_the_scatter_of_a_subclass(cuda):
    class Doubling(nn.DataParallel):
        def scatter(self, inputs, kwargs, device_ids):
            return super().scatter([2 * x for x in inputs], kwargs, device_ids)

    result = Doubling(nn.Identity(), [0], output_device="cpu")(gotensor.tensor(3))
    assert (result.item(), result.is_cuda) == (6, False)


def test_a_subclass_of_data_parallel_can_take_the_steps_itself(cuda):
    model, x = nn.DataParallel(nn.Linear(2, 1), dim=1), gotensor.randn(1, 4, 2)
    inputs, options = model.scatter((x,), {}, model.device_ids)
    replicas = model.replicate(model.module, model.device_ids[: len(inputs)])
    result = model.gather(model.parallel_apply(replicas, inputs, options), 0)
    gotensor.testing.assert_close(result, model(x))


@pytest.mark.parametrize("rest", [(2, (2, 2)), ((2, 2),)])
def test_output_padding_takes_its_old_and_its_new_arguments(rest):
    layer, x = nn.ConvTranspose2d(1, 1, 3, 3, 1, dilation=2), gotensor.ones(1, 1, 2, 2)
    settings = (layer.stride, layer.padding, layer.kernel_size)
    assert layer._output_padding(x, (8, 7), *settings, *rest) == [2, 1]
    assert layer._output_padding(x, None, *settings, *rest) == (0, 0)


def test_a_packed_sequence_is_pinned_but_for_its_batch_sizes(cuda):
    packed = nn.utils.rnn.pack_sequence([gotensor.ones(1), gotensor.ones(2)], enforce_sorted=False)
    pinned = packed.pin_memory()
    assert [part.is_pinned() for part in pinned] == [True, False, True, True]
    assert (packed.is_pinned(), pinned.is_pinned()) == (False, True)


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
    assert 1 <= nn.init._no_grad_trunc_normal_(gotensor.zeros(1), 1, 1, 1, 2).item() <= 2
    assert gotensor.utils.backcompat.broadcast_warning.enabled is False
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


def test_no_tensor_has_a_tangent_or_is_under_a_transform():
    x, transforms = gotensor.ones(2), gotensor._C._functorch
    primal, tangent = gotensor.autograd.forward_ad.unpack_dual(x)
    assert primal is x and tangent is None
    assert not transforms.is_functorch_wrapped_tensor(x) and not transforms.get_interpreter_stack()


def test_cdata_tells_a_tensor_from_its_aliases():
    x = gotensor.ones(2)
    alias = x.detach()
    assert x._cdata == x.contiguous()._cdata != alias._cdata


def test_compiler_settings_are_patched_within_a_block():
    config = gotensor._dynamo.config
    with config.patch(verbose=True, specialize_int=True):
        assert config.verbose and config.specialize_int
    assert not config.verbose and not hasattr(config, "specialize_int")
