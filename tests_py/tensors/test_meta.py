"""The meta device: tensors with a shape and no data."""

import copy
import pickle

import pytest

import gotensor
from gotensor import nn

HUGE = 10**6


def meta(*shape, **options):
    return gotensor.empty(shape, device="meta", **options)


def test_a_model_too_large_for_memory_runs_forward_and_backward():
    with gotensor.device("meta"):
        net = nn.Sequential(nn.Linear(HUGE, HUGE), nn.LayerNorm(HUGE), nn.GELU())
        result = net(gotensor.ones(3, HUGE))
    result.sum().backward()
    assert result.is_meta and result.shape == (3, HUGE)
    assert net[0].weight.grad.is_meta and net[0].weight.grad.shape == (HUGE, HUGE)
    assert gotensor.ones(1).is_cpu


def test_it_belongs_to_no_legacy_type():
    assert meta(2).type() == "torch.meta.FloatTensor"
    assert not isinstance(meta(2), gotensor.FloatTensor)
    assert repr(meta(2, 3).long()) == "tensor(..., device='meta', size=(2, 3), dtype=torch.int64)"


@pytest.mark.parametrize(
    ("read", "error"),
    [
        (gotensor.Tensor.item, RuntimeError),
        (bool, RuntimeError),
        (gotensor.Tensor.tolist, NotImplementedError),
        (gotensor.Tensor.cpu, NotImplementedError),
        (gotensor.ones(1).copy_, NotImplementedError),
    ],
)
def test_reading_raises(read, error):
    with pytest.raises(error, match="meta device"):
        read(meta(1))


@pytest.mark.parametrize(
    "name", ["uniform_", "normal_", "trunc_normal_", "kaiming_uniform_", "orthogonal_", "eye_"]
)
def test_initialising_draws_nothing(name):
    before, weight = gotensor.get_rng_state(), meta(HUGE, HUGE)
    assert getattr(nn.init, name)(weight) is weight
    assert gotensor.equal(gotensor.get_rng_state(), before)


def test_a_module_gets_memory_or_takes_a_checkpoints():
    source = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    net = copy.deepcopy(source).to("meta")
    assert all(tensor.is_meta for tensor in net.state_dict().values())
    with pytest.warns(UserWarning, match="assign=True"):
        net.load_state_dict(source.state_dict())

    filled = copy.deepcopy(net).to_empty(device="cpu")
    filled.load_state_dict(source.state_dict())
    net.load_state_dict(source.state_dict(), assign=True)
    assert net[0].weight.data_ptr() == source[0].weight.data_ptr()
    x = gotensor.randn(4, 2)
    assert gotensor.equal(net(x), source(x)) and gotensor.equal(filled(x), source(x))


def test_data_stays_on_its_side_of_meta():
    with pytest.raises(RuntimeError, match="can't hold data on meta"):
        gotensor.ones(2).data = meta(2)


def test_a_pickle_keeps_the_geometry():
    twin = pickle.loads(pickle.dumps(meta(HUGE, HUGE)[:, ::2]))
    assert twin.is_meta and twin.shape == (HUGE, HUGE // 2) and twin.stride() == (HUGE, 2)
