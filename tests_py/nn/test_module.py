"""The Module protocol: members, hooks, conversion, state dicts and copies."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest

import gotensor
from gotensor import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(2, 2), nn.Dropout())
        self.scale = nn.Parameter(gotensor.ones(()))
        self.register_buffer("count", gotensor.tensor([3]))
        self.register_buffer("cache", gotensor.zeros(1), persistent=False)

    def forward(self, x):
        return self.body(x) * self.scale


class Add(nn.Module):
    def forward(self, x, y=0):
        return x + y


def names(pairs):
    return [name for name, _ in pairs]


def double_output(module, args, output):
    return output * 2


def test_parameter_is_a_leaf_over_the_same_memory(device):
    data = gotensor.ones(2, device=device, requires_grad=True) * 2
    parameter = nn.Parameter(data)
    assert parameter.is_leaf and parameter.requires_grad
    assert parameter.data_ptr() == data.data_ptr()
    assert type(parameter + 1) is gotensor.Tensor
    assert nn.Parameter().shape == (0,)
    assert repr(nn.Parameter(gotensor.ones(1), False)) == "Parameter containing:\ntensor([1.])"
    with pytest.raises(TypeError, match="expected a tensor, got list"):
        nn.Parameter([1.0])


def test_members_are_listed_own_first_and_once():
    net = Net()
    net.again = net.body
    assert names(net.named_parameters()) == ["scale", "body.0.weight", "body.0.bias"]
    assert names(net.named_parameters("net", recurse=False)) == ["net.scale"]
    assert names(net.named_parameters(remove_duplicate=False))[-1] == "again.0.bias"
    assert names(net.named_buffers()) == ["count", "cache"]
    assert names(net.named_modules()) == ["", "body", "body.0", "body.1"]
    assert list(net.children()) == [net.body]
    assert {"scale", "body", "count", "forward"} <= set(dir(net))


def test_assignment_moves_a_name_between_kinds():
    net = Net()
    net.cache = nn.Parameter(gotensor.ones(1))
    net.count = nn.ReLU()
    net.scale = None
    del net.body
    assert list(net.state_dict()) == ["cache"]
    assert names(net.named_children()) == ["count"]
    assert net.scale is None and not hasattr(net, "body")


@pytest.mark.parametrize(
    ("name", "message"),
    [("scale", "takes a Parameter"), ("body", "takes a Module"), ("count", "takes a Tensor")],
)
def test_a_member_refuses_a_value_of_another_kind(name, message):
    net = Net()
    before = getattr(net, name)
    with pytest.raises(TypeError, match=f"'{name}' {message} or None, got int"):
        setattr(net, name, 1)
    assert getattr(net, name) is before


def test_a_reserved_name_stays_out_of_listings():
    net = Net()
    net.add_module("head", None)
    net.register_parameter("shift", None)
    assert net.head is None and list(net.children()) == [net.body]
    assert "shift" not in net.state_dict()


def test_forgetting_init_is_named():
    with pytest.raises(AttributeError, match=r"Net must call super\(\).__init__\(\)"):
        Net.__new__(Net).layer = nn.ReLU()


def test_dotted_paths_reach_members():
    net = Net()
    assert net.get_submodule("") is net
    assert net.get_parameter("body.0.bias") is net.body[0].bias
    assert net.get_buffer("count") is net.count
    net.set_submodule("body.1", nn.Tanh())
    assert isinstance(net.get_submodule("body.1"), nn.Tanh)
    with pytest.raises(AttributeError, match="not a module"):
        net.set_submodule("scale", nn.Tanh())


def test_apply_visits_children_first_and_eval_reaches_all():
    net, visited = Net(), []
    assert net.apply(visited.append).eval() is net
    assert visited == [*net.body, net.body, net]
    assert not any(module.training for module in net.modules())


def test_zero_grad_drops_or_zeroes_gradients(device):
    net = Net().to(device)
    net(gotensor.ones(2, device=device)).sum().backward()
    gradient = net.scale.grad
    net.zero_grad(set_to_none=False)
    assert net.scale.grad is gradient and gradient.item() == 0
    net.zero_grad()
    assert all(parameter.grad is None for parameter in net.parameters())
    assert not net.requires_grad_(False)(gotensor.ones(2, device=device)).requires_grad


def test_hooks_replace_inputs_and_outputs_until_removed():
    add = Add()
    before = add.register_forward_pre_hook(lambda module, args: args[0] + 1)
    with add.register_forward_hook(double_output):
        assert add(1) == 4
        with add.register_forward_hook(lambda module, args, output: output + 10, prepend=True):
            assert add(1) == 24
    assert add(1) == 2
    before.remove()
    before.remove()
    assert add(1) == 1


def test_hooks_see_keyword_arguments_if_asked():
    add = Add()
    add.register_forward_pre_hook(lambda m, args, kwargs: (args, {"y": 5}), with_kwargs=True)
    add.register_forward_hook(lambda m, args, kwargs, output: (output, kwargs), with_kwargs=True)
    assert add(1, y=2) == (6, {"y": 5})
    add.register_forward_pre_hook(lambda m, args, kwargs: 1, with_kwargs=True)
    with pytest.raises(RuntimeError, match="pair"):
        add(1)


def test_a_hook_may_remove_itself():
    add, calls = Add(), []
    handle = add.register_forward_hook(lambda *_: (calls.append(1), handle.remove())[0])
    assert (add(1), add(1), calls) == (1, 1, [1])


def test_only_always_call_hooks_run_after_an_error():
    add, calls = Add(), []
    add.register_forward_hook(lambda *_: calls.append("plain"))
    add.register_forward_hook(lambda *_: calls.append("always"), always_call=True)
    with pytest.raises(TypeError):
        add(None)
    assert calls == ["always"]


def test_conversion_keeps_parameters_and_integer_dtypes(device):
    net = Net()
    net(gotensor.ones(2)).sum().backward()
    scale = net.scale
    assert net.to(device, gotensor.float64) is net
    assert net.scale is scale and scale.is_leaf
    for tensor in (scale, scale.grad, net.cache):
        assert (tensor.device.type, tensor.dtype) == (device, gotensor.float64)
    assert (net.count.device.type, net.count.dtype) == (device, gotensor.int64)
    net(gotensor.ones(2, device=device).double()).sum().backward()
    assert net.half().scale.dtype == gotensor.float16
    assert net.to(gotensor.ones(1)).scale.type() == "torch.FloatTensor"


def test_legacy_types_convert_every_tensor(cuda):
    net = Net().type(gotensor.cuda.DoubleTensor)
    assert isinstance(net.count, gotensor.cuda.DoubleTensor)
    assert isinstance(net.cpu().float().scale, gotensor.FloatTensor)
    assert isinstance(net.cuda().scale, gotensor.cuda.FloatTensor)


def test_state_dict_shares_memory_and_loads_across_devices(device):
    source, target = Net(), Net().to(device).double()
    state = source.state_dict()
    assert list(state) == ["scale", "count", "body.0.weight", "body.0.bias"]
    assert state["scale"].data_ptr() == source.scale.data_ptr()
    assert not state["scale"].requires_grad
    assert source.state_dict(keep_vars=True)["scale"] is source.scale
    assert repr(target.load_state_dict(state)) == "<All keys matched successfully>"
    assert target.body[0].weight.tolist() == source.body[0].weight.tolist()
    assert target.scale.dtype == gotensor.float64


def test_loading_names_every_misfit():
    net = Net()
    state = {"count": gotensor.ones(2), "scale": 1.0, "body.0.weight": gotensor.eye(2), "x": 0}
    with pytest.raises(RuntimeError) as caught:
        net.load_state_dict(state)
    assert str(caught.value).splitlines()[1:] == [
        "  scale: expected a tensor, got float",
        "  count: size mismatch: expected [1], got [2]",
        "  missing from the state dict: body.0.bias",
        "  not in the module: x",
    ]
    result = net.load_state_dict({"scale": gotensor.tensor([5.0]), "x": 0}, strict=False)
    assert result == (["count", "body.0.weight", "body.0.bias"], ["x"])
    assert net.scale.tolist() == 5


def test_assign_adopts_the_given_tensors():
    layer, bias = nn.Linear(1, 1), gotensor.ones(1).double()
    layer.load_state_dict({"bias": bias}, strict=False, assign=True)
    assert isinstance(layer.bias, nn.Parameter) and layer.bias.requires_grad
    assert layer.bias.data_ptr() == bias.data_ptr()


def test_subclasses_can_add_state_and_read_older_layouts():
    class Versioned(nn.Module):
        _version = 2
        note = None

        def get_extra_state(self):
            return self.note

        def set_extra_state(self, state):
            self.note = state

        def _load_from_state_dict(self, state, prefix, metadata, *rest):
            if metadata.get("version") != 2:
                state[prefix + "_extra_state"] = state.pop(prefix + "note")
            super()._load_from_state_dict(state, prefix, metadata, *rest)

    old, new = nn.Sequential(Versioned()), nn.Sequential(Versioned())
    old.load_state_dict({"0.note": "kept"})
    new.load_state_dict(old.state_dict())
    assert new[0].note == "kept"


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_independent_and_keeps_ties_and_hooks(device, duplicate):
    net = Net().to(device).eval()
    net.tied = net.body[0].bias
    net.scale.requires_grad_(False)
    net.handle = net.register_forward_hook(double_output)
    x = gotensor.ones(2, device=device)
    net(x).sum().backward()
    twin = duplicate(net)
    assert twin.tied.grad is None
    assert type(twin.tied) is nn.Parameter and twin.tied is twin.body[0].bias
    assert twin.tied.data_ptr() != net.tied.data_ptr()
    assert twin.tied.requires_grad and not twin.scale.requires_grad
    assert twin(x).tolist() == net(x).tolist()
    twin.handle.remove()
    assert (twin(x) * 2).tolist() == net(x).tolist()


def test_a_module_is_freed_without_the_collector():
    net = Net()
    net.register_forward_hook(double_output)
    net.load_state_dict(net.state_dict())
    net(gotensor.ones(2)).sum().backward()
    reference = weakref.ref(net)
    gc.disable()
    try:
        del net
        assert reference() is None
    finally:
        gc.enable()


def test_a_module_prints_as_an_outline():
    assert repr(Net()) == (
        "Net(\n"
        "  (body): Sequential(\n"
        "    (0): Linear(in_features=2, out_features=2, bias=True)\n"
        "    (1): Dropout(p=0.5, inplace=False)\n"
        "  )\n"
        ")"
    )


def test_a_backward_hook_sees_a_second_derivative_through_and_keeps_no_module_alive():
    layer, seen = nn.Tanh(), []
    layer.register_full_backward_hook(lambda _, grad_input, __: seen.append(grad_input[0].item()))
    x = gotensor.tensor(0.5, requires_grad=True)
    (slope,) = gotensor.autograd.grad(layer(x), x, create_graph=True)
    slope.backward()
    assert seen == [slope.item()]
    assert x.grad.item() == pytest.approx(-2 * x.tanh().item() * slope.item())

    alive = weakref.ref(layer)
    del layer, slope
    gc.collect()
    assert alive() is None


def test_share_memory_moves_parameters_and_buffers():
    layer = nn.BatchNorm1d(2)
    assert layer.share_memory() is layer
    assert all(tensor.is_shared() for tensor in layer.state_dict().values())
    assert layer.weight.tolist() == layer.running_var.tolist() == [1, 1]


def test_a_handle_names_its_hook():
    layer = nn.Linear(1, 1)
    handle = layer.register_forward_hook(print)
    assert layer._forward_hooks == {handle.id: print}


def test_a_program_makes_handles_for_its_own_tables():
    hooks, options = OrderedDict(), OrderedDict()
    with gotensor.utils.hooks.RemovableHandle(hooks, extra_dict=options) as handle:
        hooks[handle.id] = options[handle.id] = print
    assert not hooks and not options


def test_a_copied_handle_leaves_the_original_hooks_alone():
    layer, seen = nn.Linear(1, 1), []
    layer.handles = layer.register_forward_hook(print), layer.bias.register_hook(seen.append)
    for twin in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        for handle in twin.handles:
            handle.remove()
        assert not twin._forward_hooks
    layer.bias.sum().backward()
    assert len(layer._forward_hooks) == len(seen) == 1


def test_to_converts_to_and_among_complex_dtypes():
    net = Net().to(gotensor.complex64).to(gotensor.complex128)
    assert (net.scale.dtype, net.count.dtype) == (gotensor.complex128, gotensor.int64)
