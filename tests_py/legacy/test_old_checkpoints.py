"""What `load` admits of a model, and what it still refuses."""

import collections
import functools
import io
import logging
import os
import pickle

import pytest

import gotensor as torch
from gotensor import nn
from gotensor.nn import functional as F

Plan = collections.namedtuple("Plan", "name steps")
calls = []


def swish(x):
    calls.append(x)
    return x * x.sigmoid()


class Net(nn.Linear):
    def note(self, *arguments):
        calls.append(arguments)


class Reduced:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def reloaded(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), **options)


def test_a_model_may_hold_methods_functions_and_partial_layers():
    net = Net(2, 2)
    net.held = [net.zero_grad, net.note, swish, torch.tanh, F.relu, nn.init.zeros_, torch.sigmoid]
    net.norm = functools.partial(nn.BatchNorm2d, affine=False)
    net.others = torch.distributions.Normal(0.0, 1.0), torch.vision.transforms.ToTensor()
    net.logger, net.handle = logging.getLogger("net"), net.register_forward_hook(net.note)
    twin = reloaded(reloaded(net))
    twin.handle.remove()
    assert twin.logger is net.logger and not twin._forward_hooks
    assert twin.held == [twin.zero_grad, twin.note, *net.held[2:]]
    assert not twin.norm(3).affine and twin.others[0].scale == 1


def test_a_named_tuple_may_hold_a_range():
    assert reloaded(Plan("a", range(3))) == Plan("a", range(3))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Reduced(swish, (1,)),
        lambda: Reduced(Net(1, 1).note, (1,)),
        lambda: Reduced(torch._utils._rebuild_from_type_v2, (swish, torch.Tensor, (1,), None)),
        lambda: Reduced(getattr, (Net(1, 1), "__init__")),
        lambda: Reduced(getattr, (swish, "__globals__")),
        lambda: Reduced(getattr, ("text", "format")),
        lambda: functools.partial(swish, 1),
        lambda: functools.partial(os.getpid),
    ],
)
def test_a_file_cannot_call_what_a_model_may_hold(make):
    calls.clear()
    with pytest.raises(pickle.UnpicklingError):
        reloaded(make())
    assert calls == []


def test_a_class_that_has_gone_is_not_called_damage(monkeypatch):
    file = io.BytesIO()
    torch.save(Net(1, 1), file)
    monkeypatch.delitem(globals(), "Net")
    with pytest.raises(AttributeError, match="Net") as caught:
        torch.load(io.BytesIO(file.getvalue()))
    assert not hasattr(caught.value, "__notes__")


def as_in_0_3(layer, *newer, **older):
    """A layer as 0.3 pickled it: without some attributes, and with a table of functions."""
    state = {name: value for name, value in vars(layer).items() if name not in newer}
    return reloaded(Reduced(type(layer), (1,), state | older | {"_backend": None}))


def test_layers_from_before_0_4_keep_their_meaning():
    image = torch.tensor([[[[0.0, 3.0]]]])
    upsample = as_in_0_3(nn.Upsample((1, 4), mode="bilinear"), "align_corners")
    assert upsample(image).tolist() == [[[[0, 1, 2, 3]]]]
    norm = nn.InstanceNorm2d(1, track_running_stats=True).eval()
    assert as_in_0_3(norm, "track_running_stats")(image).round().tolist() == [[[[-1, 1]]]]
    with pytest.warns(UserWarning):
        loss = as_in_0_3(nn.L1Loss(), "reduction", size_average=False)
    assert loss(image, image * 0) == 3


def test_instance_norm_drops_only_the_statistics_of_old_weights():
    with pytest.raises(RuntimeError, match="running_mean"):
        tracking = nn.InstanceNorm2d(2, track_running_stats=True)
        nn.InstanceNorm2d(2).load_state_dict(tracking.state_dict())
    old = {"running_mean": torch.zeros(2), "running_var": torch.ones(2)}
    assert nn.InstanceNorm2d(2).load_state_dict(old).unexpected_keys == []


@pytest.mark.parametrize(
    ("reduced", "requires_grad"),
    [
        ((nn.Parameter, (torch.ones(2),), (torch.ones(2), None, None, False, False)), False),
        ((torch.autograd.Variable, (torch.ones(2),), (True, False, None)), True),
        ((nn.Parameter, (torch.ones(2), True)), True),
    ],
    ids=["0.2", "0.3", "0.4"],
)
def test_variables_load_as_each_release_pickled_them(reduced, requires_grad):
    twin = reloaded(Reduced(*reduced))
    assert (twin.tolist(), twin.requires_grad) == ([1, 1], requires_grad)
