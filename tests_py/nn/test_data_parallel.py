"""DataParallel on several GPUs. Each expectation is worked out share by share, on one."""

import copy
import threading

import pytest

import gotensor
from gotensor import nn
from gotensor.nn.parallel import _functions, data_parallel
from gotensor.testing import assert_close


@pytest.fixture
def gpus(cuda, request):
    """The first GPU and another, or the first twice if it is the only one."""
    is_simulated = request.config.getoption("--cuda-on-cpu")
    return [0, 15 if is_simulated else gotensor.cuda.device_count() - 1]


class Calling(nn.Module):
    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *inputs, **options):
        return self.function(self, *inputs, **options)


@pytest.fixture(params=["class", "function"])
def spread(request, gpus):
    if request.param == "class":
        return lambda module, *inputs: nn.DataParallel(module, gpus)(*inputs)
    return lambda module, *inputs: data_parallel(module.cuda(), inputs, gpus)


def test_each_share_has_its_own_statistics_and_the_first_updates_the_buffers(spread):
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3)).cuda()
    twin, x = copy.deepcopy(model), gotensor.randn(7, 2, requires_grad=True)
    first = twin(x[:4].cuda())
    state = copy.deepcopy(twin.state_dict())
    expected, result = gotensor.cat([first, twin(x[4:].cuda())]), spread(model, x)
    assert_close(result, expected)
    assert_close(model.state_dict(), state)
    assert_close(
        gotensor.autograd.grad(result.sin().sum(), [x, *model.parameters()]),
        gotensor.autograd.grad(expected.sin().sum(), [x, *twin.parameters()]),
    )


def test_a_loss_comes_once_from_each_gpu_that_has_a_share(spread):
    model = Calling(lambda _, x: {"loss": x.sum()})
    assert spread(model, gotensor.arange(3.0))["loss"].tolist() == [1, 2]
    assert spread(model, gotensor.ones(1))["loss"].tolist() == [1]
    assert spread(Calling(lambda _: gotensor.ones(1).cuda())).tolist() == [1]


def test_each_gpu_draws_its_own_dropout_mask(spread, gpus):
    if gpus[0] == gpus[1]:
        pytest.skip("this needs two GPUs")
    gotensor.manual_seed(1)
    expected = [nn.Dropout()(gotensor.ones(32, device=f"cuda:{gpu}")).tolist() for gpu in gpus]
    gotensor.manual_seed(1)
    assert spread(nn.Dropout(), gotensor.ones(64)).view(2, 32).tolist() == expected


def test_an_unused_parameter_gets_zeros_and_a_frozen_one_nothing(spread):
    def run(self, x):
        assert not self.frozen.requires_grad
        return x * self.used * self.frozen

    weights = {name: nn.Parameter(gotensor.ones(1)) for name in ("used", "unused", "frozen")}
    weights["frozen"].requires_grad_(False)
    spread(Calling(run, **weights), gotensor.ones(4)).sum().backward()
    assert (weights["used"].grad.item(), weights["unused"].grad.item()) == (4, 0)
    assert weights["frozen"].grad is None


def test_a_replica_that_replaces_its_data_leaves_the_module_alone(spread):
    def run(self, x):
        self.weight.data = self.weight.data.sign()
        return x * self.weight

    model = Calling(run, weight=nn.Parameter(gotensor.tensor([0.5])))
    assert spread(model, gotensor.ones(2)).tolist() == [1, 1]
    assert model.weight.item() == 0.5


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.GRU(2, 2, batch_first=True),
        lambda: nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)),
        lambda: Calling(lambda m, x: m.rows(x.gt(0).long()), rows=nn.Embedding(2, 2, sparse=True)),
    ],
)
def test_gradients_are_those_of_the_whole_batch(spread, layer):
    def run(self, x):
        result = self.layer(x)
        return result[0] if isinstance(result, tuple) else result

    model, x = Calling(run, layer=layer()).cuda(), gotensor.randn(3, 2, 2).cuda()
    ours, whole = (
        gotensor.autograd.grad(result.sin().sum(), list(model.parameters()))
        for result in (spread(model, x), model(x))
    )
    assert_close([grad.to_dense() for grad in ours], [grad.to_dense() for grad in whole])


def test_replicas_can_wait_for_each_other(spread):
    barrier = threading.Barrier(2, timeout=60)
    model = Calling(lambda _, x: x + barrier.wait())
    assert sorted(spread(model, gotensor.zeros(2)).tolist()) == [0, 1]


def test_replicas_run_in_the_callers_modes(spread):
    model, x = nn.Linear(2, 2).cuda(), gotensor.ones(2, 2)
    with gotensor.autocast("cuda"):
        assert spread(model, x).dtype == gotensor.float16
    assert spread(model, x).dtype == gotensor.float32
    modes = Calling(lambda _, x: x.new_tensor(gotensor.is_grad_enabled()))
    assert spread(modes, x).tolist() == [1, 1]
    for mode in gotensor.no_grad, gotensor.inference_mode:
        with mode():
            assert spread(modes, x).tolist() == [0, 0]
            assert_close(spread(model, x), model(x.cuda()))


def test_a_replicas_error_is_raised(spread):
    with pytest.raises(IndexError):
        spread(Calling(lambda _, x: x[1]), gotensor.ones(3))


def test_a_number_cannot_be_gathered(spread):
    with pytest.raises(TypeError, match="must be tensors, got int"):
        spread(Calling(lambda _, x: (x, len(x))), gotensor.ones(3))


@pytest.mark.parametrize("reentrant", [True, False])
def test_under_a_checkpoint(spread, reentrant):
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh()).cuda()
    x = gotensor.randn(4, 2, device="cuda", requires_grad=True)
    expected = gotensor.autograd.grad(model(x).sum(), [x, model[0].weight])
    gotensor.utils.checkpoint.checkpoint(spread, model, x, use_reentrant=reentrant).sum().backward()
    assert_close((x.grad, model[0].weight.grad), expected)


def test_under_a_trace(gpus):
    model, x = nn.DataParallel(nn.Linear(2, 2), gpus), gotensor.randn(2, 4, 2, device="cuda")
    traced = gotensor.trace(model, frozen=True)
    assert_close([traced(each) for each in x], [model.module(each) for each in x])


def test_the_exchanges_of_a_synchronised_batch_norm(gpus):
    x = gotensor.arange(3.0, device="cuda").requires_grad_()
    parts = _functions.Scatter.apply(gpus, [1, 2], 0, x)
    assert _functions.Gather.apply(0, 0, *parts).equal(x)
    (total,) = _functions.ReduceAddCoalesced.apply(0, 1, *(part.sum() for part in parts))
    totals = _functions.Broadcast.apply(gpus, total)
    assert [(each.item(), each.get_device()) for each in totals] == [(3, gpu) for gpu in gpus]
    sum(each.cpu() for each in totals).backward()
    assert x.grad.tolist() == [2, 2, 2]
