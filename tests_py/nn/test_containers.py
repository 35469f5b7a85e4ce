"""Sequential, and the lists and dictionaries of modules and of parameters."""

from collections import OrderedDict

import pytest

import gotensor
from gotensor import nn


def test_sequential_runs_a_repeated_module_each_time():
    layer = nn.Linear(1, 1, bias=False)
    nn.init.constant_(layer.weight, 2)
    model = nn.Sequential(layer) * 3
    assert model(gotensor.ones(1)).item() == 8
    assert len(list(model.parameters())) == 1


def test_sequential_slices_keep_their_names():
    model = nn.Sequential(OrderedDict(a=nn.ReLU(), b=nn.Linear(1, 1)))
    assert model.b is model[-1]
    assert list(model[1:].state_dict()) == ["b.weight", "b.bias"]


def test_appending_to_a_slice_overwrites_nothing():
    first, second, third = nn.ReLU(), nn.Tanh(), nn.GELU()
    assert list(nn.Sequential(first, second)[1:].append(third)) == [second, third]


@pytest.mark.parametrize("make", [nn.ModuleList, lambda modules: nn.Sequential(*modules)])
def test_sequences_edit_like_lists_and_stay_numbered(make):
    a, b, c, d = (nn.ReLU() for _ in range(4))
    modules = make([a, b])
    modules.insert(-1, c)
    modules += make([d])
    assert list(modules) == [a, c, b, d]
    assert modules.pop(1) is c
    modules[-1] = c
    del modules[:1]
    assert list(modules.named_children()) == [("0", b), ("1", c)]
    with pytest.raises(IndexError, match="index 2 is outside"):
        modules[2]
    with pytest.raises(TypeError, match="got int"):
        modules.insert(0, 1)


def test_module_list_prints_a_run_once():
    modules = nn.ModuleList([nn.ReLU(), nn.ReLU(), nn.Tanh()])
    assert repr(modules) == "ModuleList(\n  (0-1): 2 x ReLU()\n  (2): Tanh()\n)"


def test_module_dict_keeps_the_order_of_insertion():
    modules = nn.ModuleDict({"b": nn.Linear(1, 1, bias=False), "a": nn.ReLU()})
    modules.update([("c", nn.PReLU())])
    assert isinstance(modules.pop("a"), nn.ReLU) and "a" not in modules
    assert list(nn.ModuleDict(modules).state_dict()) == ["b.weight", "c.weight"]


def test_parameter_list_makes_tensors_learnable(device):
    values = nn.ParameterList([gotensor.ones(1), "label"]).append(gotensor.ones(2)).to(device)
    assert list(values.state_dict()) == ["0", "2"]
    assert isinstance(values[-1], nn.Parameter) and values[-1].device.type == device
    assert values[1:][0] == "label" and len(values) == 3


def test_parameter_dict_sorts_only_a_plain_dict():
    one = gotensor.ones(1)
    assert list(nn.ParameterDict(OrderedDict(b=one, a=one))) == ["b", "a"]
    values = nn.ParameterDict({"b": one, "a": one})
    assert list(values.state_dict()) == ["a", "b"]
    assert values.copy()["a"] is values.a is values.get("a")
    assert values.setdefault("c", 3) == 3 and values.popitem() == ("c", 3)
    values.clear()
    assert not list(values.parameters()) and values.get("a") is None


def test_a_list_tells_a_subclass_the_name_of_a_position():
    assert nn.ModuleList([nn.ReLU(), nn.Tanh()])._get_abs_string_index(-1) == "1"
