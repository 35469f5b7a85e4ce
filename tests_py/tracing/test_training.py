"""Gradients through traced functions, and whole training steps in them."""

import pytest

import gotensor as torch
from gotensor import nn, optim
from gotensor.autograd import gradcheck, gradgradcheck
from gotensor.testing import assert_close
from gotensor.utils.checkpoint import checkpoint
from support.fusing import assert_as_eager


def test_gradients_reach_arguments_and_parameters(device):
    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)).to(device)
    traced, x = (
        torch.trace(model, frozen=True),
        torch.randn(2, 3, device=device, requires_grad=True),
    )
    for _ in range(3):
        wanted = [x, *model.parameters()]
        ours, eager = (
            torch.autograd.grad((f(x * 2) * f(x)).sum(), wanted) for f in (traced, model)
        )
        assert_close(ours, eager)
        for parameter in model.parameters():
            parameter.data.normal_()


def test_every_order_of_gradient_works():
    weight = torch.randn(3, 3, dtype=torch.float64, requires_grad=True)
    traced = torch.trace(
        lambda x, y: ((x @ weight).sin() * y, x.t()[0], y, (x > 0).long()), frozen=True
    )
    x, y = (torch.randn(2, 3, dtype=torch.float64, requires_grad=True) for _ in range(2))

    def fn(x, y, _):
        return traced(x, y)[:3]

    assert gradcheck(fn, (x, y, weight))
    assert gradgradcheck(fn, (x, y, weight))
    value = torch.trace(lambda x: x**5, frozen=True)(x := torch.tensor(2.0, requires_grad=True))
    for expected in (80, 160, 240, 240):
        (value,) = torch.autograd.grad(value, x, create_graph=True)
        assert value.item() == expected


def test_a_write_to_a_saved_value_is_noticed():
    x = torch.ones(2, requires_grad=True)
    y = torch.trace(lambda x: x.exp(), frozen=True)(x)
    y.add_(1)
    with pytest.raises(RuntimeError, match="modified in place"):
        y.sum().backward()
    z = torch.trace(lambda x: x * 2, frozen=True)(x)
    z.mul_(3).sum().backward()
    assert x.grad.tolist() == [6, 6]
    first, _ = torch.trace(lambda x: ((y := x * 2), y[0]), frozen=True)(x)
    with pytest.raises(RuntimeError, match="in place"):
        first.mul_(2)


def test_hooks_and_functions_act_once():
    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.slope = x * 3
            return x.clone()

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.slope

    weight = torch.ones(1, requires_grad=True)
    weight.register_hook(lambda grad: grad * 2)
    traced = torch.trace(lambda x: Triple.apply(weight * x), frozen=True)
    for value in (1.0, 2.0, 3.0, 4.0):
        weight.grad = None
        traced(torch.full((1,), value)).backward()
        assert weight.grad.item() == 6 * value**2


def by_hand(parameters):
    class Step:
        def step(self):
            for parameter in parameters:
                parameter.data = parameter.data - 0.01 * parameter.grad

        def zero_grad(self):
            for parameter in parameters:
                if parameter.grad is not None:
                    parameter.grad.zero_()

    parameters = list(parameters)
    return Step()


def train(wrap, make_optimizer, device, steps):
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Linear(4, 6), nn.BatchNorm1d(6), nn.ReLU(), nn.Dropout(0.2), nn.Linear(6, 3)
    ).to(device)
    optimizer, calls = make_optimizer(model.parameters()), []
    is_real = isinstance(optimizer, optim.Optimizer)
    scheduler = optim.lr_scheduler.CosineAnnealingLR(optimizer, 30) if is_real else None

    @wrap
    def step(x, labels):
        calls.append(None)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        if is_real:
            scheduler.step()
        return loss

    data, labels = torch.randn(8 * steps, 4).to(device), torch.randint(3, (8 * steps,)).to(device)
    losses = []
    for i, batch in enumerate(zip(data.split(8), labels.split(8), strict=True)):
        if is_real and i == 3:
            optimizer.param_groups[0]["lr"] /= 2
        losses.append(step(*batch).item())
    values = {key: value.tolist() for key, value in model.state_dict().items()}
    return (losses, values, [p.grad.tolist() for p in model.parameters()]), len(calls)


@pytest.mark.parametrize(
    ("make_optimizer", "traces"),
    [
        (lambda parameters: optim.SGD(parameters, 0.1, momentum=0.9), 1),
        (lambda parameters: optim.AdamW(parameters, 0.01), 1),
        (by_hand, 2),
    ],
)
def test_traced_training_steps_equal_the_eager_ones(make_optimizer, traces, device):
    steps = 100 if device == "cpu" else 12
    eager, _ = train(lambda fn: fn, make_optimizer, device, steps)
    assert train(torch.trace(frozen=True), make_optimizer, device, steps) == (eager, traces)


def test_gradients_add_up_without_zero_grad():
    weight, x = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
    traced = torch.trace(lambda x: (weight * x * 2).sum().backward(), frozen=True)
    for _ in range(4):
        traced(x)
    assert weight.grad.tolist() == x.grad.tolist() == [8, 8]
    with pytest.raises(NotImplementedError, match="history"):
        traced(x * 1)


@pytest.mark.parametrize("as_rate", [float, torch.tensor])
def test_a_rate_that_the_function_sets_is_obeyed(as_rate):
    weight = torch.zeros(1, requires_grad=True)
    optimizer = optim.SGD([weight], lr=1.0)

    @torch.trace(frozen=True)
    def step(rate):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        optimizer.step(lambda: weight.sum().backward())
        optimizer.param_groups[0]["lr"] = 100.0

    for rate in (1.0, 2.0, 1.0, 2.0):
        step(as_rate(rate))
    assert (weight.item(), optimizer.param_groups[0]["lr"]) == (-6, 100)


def test_a_step_that_needs_values_is_refused():
    optimizer = optim.LBFGS([weight := torch.ones(1, requires_grad=True)])
    with pytest.raises(RuntimeError, match=r"LBFGS\.step can't take"):
        torch.trace(lambda: optimizer.step(weight.sum), frozen=True)()


def test_a_checkpoint_in_a_trace_repeats_its_draws():
    weight = torch.ones(50, requires_grad=True)

    @torch.trace(frozen=True)
    def step():
        weight.grad = None
        result = checkpoint(nn.functional.dropout, weight, use_reentrant=True)
        result.sum().backward()
        return result.detach()

    for _ in range(4):
        assert torch.equal(step(), weight.grad)


@pytest.mark.parametrize("replaces_data", [False, True])
def test_a_frozen_function_follows_a_gradient_that_has_been_replaced(replaces_data):
    def program(wrap):
        weight = torch.ones(2, requires_grad=True)

        @wrap
        def accumulate(x):
            (weight * x).sum().backward()
            if replaces_data:
                weight.grad.data = weight.grad.clamp(max=7)

        for i in range(9):
            accumulate(torch.full((2,), i + 6.0))
            yield weight.grad
            if i % 3 == 2:
                weight.grad = None

    assert_as_eager(program, [torch.trace(frozen=True)])


def test_a_weight_whose_data_a_frozen_function_replaces_gets_its_gradient():
    def program(wrap):
        weight = torch.tensor([0.5, -2], requires_grad=True)

        @wrap
        def binary(x):
            weight.data = weight.data.sign()
            return weight * x

        for _ in range(3):
            binary(torch.randn(2)).square().sum().backward()
            yield weight, weight.grad

    assert_as_eager(program, [torch.trace(frozen=True)])


def test_a_frozen_function_notices_tensors_that_have_come_to_share_memory():
    def program(wrap):
        a, b = torch.ones(2), torch.zeros(2)
        call = wrap(lambda: (a.add_(1), b.mul_(2), a + b)[2])
        yield call()
        b.data = a.data
        yield call(), call()

    assert_as_eager(program, [torch.trace(frozen=True)])
